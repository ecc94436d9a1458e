"""Takes local paths and people's names out of a result, so that its report can be mailed."""

import re
from dataclasses import replace

from dvae.learning.result import Result

_ABSOLUTE = re.compile(r"([/~\\]|[A-Za-z]:[/\\]|file:)")


def last_part(path: str) -> str:
    """The name of a file, without the folders of any system."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def shown_id(item: str) -> str:
    """An id, without its folders if it is a whole path."""
    return last_part(item) if _ABSOLUTE.match(item) else item


def for_sharing(result: Result, name_people: bool) -> Result:
    """People are numbered in the order of their file, unless `name_people`."""
    if reading := result.reading:
        source = re.sub(r"[/\\]+(?= \()", "", reading.source)
        reading = replace(reading, source=last_part(source))
        if not name_people and reading.form.endswith(" people"):  # Its headings are names.
            reading = replace(reading, ignored=[])
        result = replace(result, reading=reading)
    if name_people or not result.parts or _parts_are_groups(result):
        return result
    numbered = {f"Person {k}": part for k, part in enumerate(result.parts.values(), 1)}
    if test := result.comparison:
        named = zip(numbered, result.parts, strict=True)
        people = {number: test.people[name] for number, name in named if name in test.people}
        result = replace(result, comparison=test._replace(people=people))
    return replace(result, parts=numbered)


def _parts_are_groups(result: Result) -> bool:
    """Such as countries, each with several people."""
    return all((part.counts.people or 0) > 1 for part in result.parts.values())
