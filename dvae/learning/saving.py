"""Saves the rules of a result that has a part for each person."""

import logging
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from dvae.files import PathLike, identity
from dvae.learning.result import Result
from dvae.symbolic.language.preference_rules import remove_task, task_path
from dvae.symbolic.language.rules_file import unedited_rules

logger = logging.getLogger(__name__)

CROWD_FILE = "crowd.lp"


def save_parts(result: Result, folder: PathLike) -> list[Path]:
    """Writes one rules file for each person, named after them, and the crowd's.

    What an earlier call left there for other people is removed, unless it was edited.
    """
    paths, taken = [], set()
    for number, (person, part) in enumerate(result.parts.items(), 1):
        name = quote(person, safe="")[:100]
        if name.lower() in taken:  # Some file systems ignore case.
            name += f"+{number}"
        taken.add(name.lower())
        paths.append(Path(folder) / f"rules-{name}.lp")
        replace(part.rules, person=person).save(paths[-1], _task_of(paths[-1]))
    folder = Path(folder).expanduser()
    earlier = list(folder.glob("rules-*.lp"))
    if result.pooled:
        replace(result.rules, person="").save(folder / CROWD_FILE)
    else:
        earlier += folder.glob(CROWD_FILE)
    fresh = {identity(path.expanduser()) for path in paths}
    for path in (p for p in earlier if p.is_file() and identity(p) not in fresh):
        if getattr(unedited_rules(path), "person", None) is not None:
            path.unlink()
            remove_task(task_path(path) if path.name == CROWD_FILE else _task_of(path))
        else:
            logger.warning("%s is not of this result. Delete it if it is out of date.", path)
    return paths


def _task_of(rules: Path) -> Path:
    """People's tasks have a folder of their own, so that rules-*.lp is one file a person."""
    return task_path(rules.parent / "tasks" / rules.name)
