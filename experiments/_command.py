"""What all commands share: their own flags, a short --help, and errors without tracebacks."""

import codecs
import io
import logging
import os
import re
import shlex
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

from dvae.errors import DvaeError
from dvae.models.table import import_own
from dvae.options import Checked, Option
from dvae.runs.config import read_config

_DEFINE: dict[type, Any] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    list: flags.DEFINE_list,
}
_PLAIN_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "≥": ">=", "≤": "<=", "×": "x", "±": "+-", "β": "beta", "→": "->"}
)
_OWN_CODE = "The module of the run's own {}. Code that only a run folder names is not imported."


class Command:
    """One script's absl flags and entry point.

    Scripts import the library inside `main`, so that `--help` answers at once. One that
    `opens_runs` gets --model and --network, with which users name their own code again.
    """

    def __init__(self, doc: str | None, *, opens_runs: bool = False) -> None:
        self.doc = (doc or "").strip()
        self.flags = flags.FlagValues()
        self.flags.set_gnu_getopt(True)
        self._own_code = {
            kind: self.define(flags.DEFINE_string, kind, None, _OWN_CODE.format(kind))
            for kind in ("model", "network") * opens_runs
        }

    def define(
        self, kind: Callable[..., Any], name: str, default: Any, *args: Any, **options: Any
    ) -> Any:
        """Defines a flag with one of absl's `DEFINE_*` functions, and returns its holder."""
        holder = kind(name, default, *args, flag_values=self.flags, **options)
        if not isinstance(self.flags[name], flags.MultiFlag):
            _keep_every_value(self.flags[name])
        return holder

    def define_option(self, name: str, option: Option, help: str | None = None) -> Any:
        """Defines the flag of an option. Its value is None unless it is given."""
        kind = flags.DEFINE_multi_string if option.repeated else _DEFINE[option.kind]
        return self.define(kind, name, None, help or describe(option), short_name=option.short)

    def define_options(self, *groups: type[Checked]) -> Callable[[], dict[str, Any]]:
        """Defines the groups' flags, and returns a function that gives those the user set."""
        options = {name: option for group in groups for name, option in group.declared().items()}
        holders = {name: self.define_option(name, option) for name, option in options.items()}
        return lambda: {name: flag.value for name, flag in holders.items() if flag.present}

    def run(self, main: Callable[[], int | None], argv: Sequence[str] | None = None) -> NoReturn:
        """Parses the flags, calls `main` and exits."""
        _prepare_output()
        arguments = list(sys.argv[1:] if argv is None else argv)
        if {"-h", "-help", "--help", "--helpfull", "--helpshort"} & set(arguments):
            print(self._help())
            sys.exit(0)
        self._parse(arguments)
        _log_to_stderr()
        # JAX would take 75% of a GPU at once, and keep it for as long as a page is served.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        try:
            import_own({kind: flag.value for kind, flag in self._own_code.items()})
            status = main()
            sys.stdout.flush()
        except DvaeError as error:
            _fail(str(error), 1)
        except KeyboardInterrupt as stop:
            advice = str(stop) or "What was saved is kept; run the same command to go on."
            _fail(f"interrupted. {advice}", 130)
        except BrokenPipeError:  # The reader, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}. Check the path, its rights and the disk.", 1)
        sys.exit(status or 0)

    def _parse(self, arguments: list[str]) -> None:
        try:
            stray = self.flags(["dvae", *map(self._respell, arguments)])[1:]
        except flags.Error as error:
            _fail(f"{str(error).rstrip('.')}. See --help.", 2)
        if stray:
            _fail(f"unexpected argument {stray[0]!r}. Write flags as --name=value.", 2)

    def _respell(self, argument: str) -> str:
        """Accepts --time-limit for --time_limit."""
        name, equals, value = argument.partition("=")
        if not name.startswith("--") or name[2:] in self.flags:
            return argument
        return "--" + name[2:].replace("-", "_") + equals + value

    def _help(self) -> str:
        lines = [self.doc, "", "Flags:"]
        for flag in dict.fromkeys(self.flags[name] for name in self.flags):
            shown = flag.default not in (None, [], "") and flag.default is not False
            text = f"{flag.help} Default: {flag.default_unparsed}." if shown else flag.help
            lines.append(f"  --{flag.name}")
            lines += textwrap.wrap(text, 92, initial_indent=" " * 6, subsequent_indent=" " * 6)
        return "\n".join(lines)


def _keep_every_value(flag: flags.Flag) -> None:
    """absl keeps only a flag's last value. Lists now add up, and two single values are refused."""
    parse = flag.parse

    def parse_again(argument: Any) -> None:
        earlier = flag.value
        parse(argument)
        if flag.present > 1 and isinstance(earlier, list):
            flag.value = earlier + list(flag.value or ())
        elif flag.present > 1 and earlier != flag.value:
            raise flags.IllegalFlagValueError(
                f"--{flag.name} is given twice, as {earlier} and as {flag.value}. Give it once"
            )

    flag.parse = parse_again  # type: ignore[method-assign]


def _prepare_output() -> None:
    """Windows writes redirected output in an old code page, and a terminal may lack a sign."""

    def plainer(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = error.object[error.start : error.end].translate(_PLAIN_SIGNS)
        return text.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("dvae", plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            redirected = sys.platform == "win32" and not stream.isatty()
            unicode = redirected and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if unicode else None, errors="dvae")


def _quoted(value: str) -> str:
    """For the user's shell. Windows' cmd knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(value)
    if re.fullmatch(r"[\w./\\:+-]+", value):
        return value
    return '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", value).replace('"', '""') + '"'


def describe(option: Option) -> str:
    """An option's help, with its choices and its default."""
    parts = [option.help]
    if option.choices:
        parts.append(f"One of {', '.join(option.choices)}.")
    if option.default not in (None, "") and option.kind not in (bool, list):
        parts.append(f"Default: {option.default}.")
    return " ".join(parts)


def suggest(name: str, **values: object) -> None:
    """Shows the likely next command on standard error, ready to paste."""
    installed = os.path.basename(sys.argv[0]) in ("dvae", "dvae.exe")
    start = f"dvae {name}" if installed else f"python -m experiments.{name}"
    if name != "train" and "workdir" in values:
        values |= _own_modules(values["workdir"])
    given = [f"--{k}={_quoted(str(v))}" for k, v in values.items() if v is not None]
    sys.stdout.flush()
    print("Next:", start, *given, file=sys.stderr)


def _own_modules(workdir: object) -> dict[str, object]:
    """The run's own model and network, if the user has named them to this command."""
    try:
        config = read_config(Path(str(workdir)).expanduser())
    except DvaeError:
        return {}
    names = {"model": config.model, "network": config.options.get("network")}
    return {kind: name for kind, name in names.items() if name in sys.modules}


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


class _Once(logging.Filter):
    """Shows each warning, and each note on a table, once. One file may be read twice."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING and not record.name.startswith("dvae.tables"):
            return True
        new = record.getMessage() not in self._shown
        self._shown.add(record.getMessage())
        return new


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_Once())
    handler.setFormatter(_Formatter())
    logger = logging.getLogger("dvae")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
