"""The `dvae` command: `dvae NAME` is `python -m experiments.NAME`."""

import importlib
import importlib.metadata
import pkgutil
import sys

import experiments

_FLOW = (
    "demo",
    "explain",
    "train",
    "learn",
    "report",
    "rank",
    "elicit",
    "name",
    "encode",
    "evaluate",
)


def main() -> None:
    names = [m.name for m in pkgutil.iter_modules(experiments.__path__) if m.name[0] != "_"]
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in names:
        script = importlib.import_module(f"experiments.{name}")
        script.command.run(script.main, sys.argv[2:])
    elif name == "--version":
        print("dvae", importlib.metadata.version("dvae"))
    elif name in ("-h", "--help", "help"):
        print("Usage: dvae COMMAND [--flag=value ...]. Start with: dvae demo\n")
        for listed in dict.fromkeys([*_FLOW, *names]):
            doc = importlib.import_module(f"experiments.{listed}").__doc__ or ""
            print(f"  {listed:<20}{doc.splitlines()[0]}")
    else:
        print(f"error: no command {name!r}. Use one of {', '.join(names)}.", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
