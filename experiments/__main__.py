"""The `dvae` command: `dvae NAME` is `python -m experiments.NAME`."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence

import dvae
import experiments

_FLOW = (
    "demo",
    "explain",
    "train",
    "learn",
    "report",
    "rank",
    "elicit",
    "collect",
    "name",
    "encode",
    "traverse",
    "evaluate",
    "sweep",
    "cache",
)


def _list(names: Sequence[str]) -> None:
    for name in names:
        doc = importlib.import_module(f"experiments.{name}").__doc__ or ""
        print(f"  {name:<24}{doc.splitlines()[0]}")


def main() -> None:
    names = [m.name for m in pkgutil.iter_modules(experiments.__path__) if not m.ispkg]
    names = [name for name in names if not name.startswith("_")]
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in names:
        script = importlib.import_module(f"experiments.{name}")
        script.command.run(script.main, sys.argv[2:])
    elif name == "--version":
        print("dvae", dvae.__version__)
    elif name in ("-h", "--help", "help"):
        print("Usage: dvae COMMAND [--flag=value ...]. Start with: dvae demo\n")
        _list(_FLOW)
        print("\nStudies, which write the measurements in the docs:\n")
        _list([listed for listed in names if listed not in _FLOW])
    else:
        print(f"error: no command {name!r}. Use one of {', '.join(names)}.", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
