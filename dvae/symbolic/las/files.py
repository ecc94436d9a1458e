"""The statements of a task file and of the files that it includes."""

from collections.abc import Iterator
from pathlib import Path

from dvae.errors import DvaeError
from dvae.symbolic.las.tokens import Source, Tokens, statements, tokenize
from dvae.tables.encodings import decode

MAX_BYTES = 32 * 2**20
MAX_INCLUDE_DEPTH = 16


class TaskFiles:
    """Reads each file once, and none outside the folder of the first."""

    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser()
        self._folder = self._path.absolute().parent.resolve()
        self._seen = {self._path.resolve()}
        self._room = MAX_BYTES

    def statements(self) -> Iterator[Tokens]:
        return self._read(self._path, 0)

    def _read(self, path: Path, depth: int) -> Iterator[Tokens]:
        for statement in statements(tokenize(Source(str(path), self._text(path)))):
            if statement[0].text != "#include":
                yield statement
                continue
            if depth == MAX_INCLUDE_DEPTH:
                raise statement[0].error(f"includes nest more than {depth} deep. Flatten them.")
            included = self._find(statement, path)
            if included.resolve() not in self._seen:
                self._seen.add(included.resolve())
                yield from self._read(included, depth + 1)

    def _find(self, statement: Tokens, including: Path) -> Path:
        if len(statement) != 3 or statement[1].kind != "string":
            raise statement[0].error('write #include "file". with a file in the task\'s folder.')
        name = statement[1].text[1:-1]
        # Some tasks write their paths from the working directory.
        options = [including.parent / name, Path(name)]
        try:
            allowed = [path for path in options if path.resolve().is_relative_to(self._folder)]
            found = [path for path in allowed if path.is_file()]
        except (OSError, RuntimeError) as error:
            raise statement[1].error(f"cannot open {name[:80]!r}. Check the path.") from error
        if found:
            return found[0]
        if options[0] in allowed:
            raise statement[1].error(f"there is no file {name!r} to include. Check the path.")
        raise statement[1].error(
            f"{name!r} lies outside the task's folder, where #include does not reach. Move it in."
        )

    def _text(self, path: Path) -> str:
        try:
            if path.exists() and not path.is_file():
                raise DvaeError(f"{path}: not a plain file. Save the task in one, and name that.")
            with path.open("rb") as stream:
                data = stream.read(self._room + 1)
        except OSError as error:
            raise DvaeError(
                f"{path}: cannot read it ({error.strerror}). Check the path."
            ) from error
        self._room -= len(data)
        if self._room < 0:
            raise DvaeError(f"{path}: a task may have {MAX_BYTES >> 20} MiB. Use fewer examples.")
        try:
            return decode(data, str(path))
        except DvaeError as error:
            raise DvaeError(
                f"{str(error).rpartition(' Name the encoding')[0]} Save it as UTF-8."
            ) from error
