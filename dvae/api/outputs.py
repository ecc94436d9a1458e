"""Keeps the results in a run folder in agreement, by setting the earlier ones aside together."""

import contextlib
import filecmp
import itertools
import logging
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from dvae.files import PathLike, identity, local_path

REPORT, RULES, FIGURES, PEOPLE = "report.html", "rules.lp", "rules.json", "rules"
PREDICTIONS, CONCEPTS, EARLIER = "predictions.csv", "concepts.html", "earlier"
EFFECTS = "effects.svg"

_RESULT = (REPORT, RULES, "rules.task.lp", FIGURES, PEOPLE, PREDICTIONS, EFFECTS)

logger = logging.getLogger(__name__)


def has_result(folder: Path) -> bool:
    """Whether it holds rules, or a report of some."""
    if any((folder / name).exists() for name in (RULES, FIGURES, PEOPLE)):
        return True
    return (folder / REPORT).is_file() and b'name="dvae-rules"' in (folder / REPORT).read_bytes()


@contextlib.contextmanager
def replacing_result(
    folder: Path, outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]
) -> Iterator[None]:
    """Moves the folder's result to `earlier/N`, if any of the `outputs` is a part of it.

    A file that is among the `inputs` stays. If the new result is the same, the copy is removed.
    """
    own = {identity(folder / name): folder / name for name in _RESULT}
    replaced = not own.keys().isdisjoint(identity(local_path(path)) for path in outputs if path)
    if not (replaced and has_result(folder)):
        yield
        return
    read = {identity(local_path(path)) for path in inputs if path}
    numbered = (folder / EARLIER / str(number) for number in itertools.count(1))
    aside = next(path for path in numbered if not path.exists())
    aside.mkdir(parents=True)
    for key, path in own.items():
        if path.exists() and key not in read:
            path.rename(aside / path.name)
    try:
        yield
    finally:
        files = [str(path.relative_to(aside)) for path in aside.rglob("*") if path.is_file()]
        if filecmp.cmpfiles(aside, folder, files, shallow=False)[0] == files:
            shutil.rmtree(aside)
            with contextlib.suppress(OSError):  # It holds other results.
                aside.parent.rmdir()
        else:
            logger.info("The earlier result is kept in %s.", aside)
