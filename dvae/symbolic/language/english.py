"""Literals in plain English: in a concept's own phrases, or else with the table's names."""

from collections.abc import Iterable, Mapping, Sequence

from dvae.symbolic.language.columns import Column, Literal

_VERBS = {"=": "is", "!=": "is not", "<=": "is at most", ">=": "is at least"}
_ARTICLES = ("a ", "an ", "the ", "something ")


def condition(literals: Sequence[Literal], columns: Mapping[str, Column] | None = None) -> str:
    """A clause, such as "height is between 2 and 4, and legs is not wheels"."""
    about: dict[str, list[Literal]] = {}
    shown = []
    phrases = _phrases(literals, columns) if columns else dict.fromkeys(literals)
    for literal, phrase in phrases.items():
        if phrase:
            shown.append(phrase)
        else:
            about.setdefault(literal.attribute, []).append(literal)
    clauses = [f"it shows {listed(_denials_last(shown))}"] if shown else []
    return listed(clauses + [f"{name} {_predicate(tests)}" for name, tests in about.items()])


def thing(literals: Sequence[Literal], columns: Mapping[str, Column]) -> str | None:
    """What to put after "prefer", such as "a tall back", if the columns have phrases."""
    if absent := lacking(literals, columns):
        return f"neither {' nor '.join(absent)}"
    phrases = _phrases(literals, columns).values()
    return " together with ".join(_denials_last(filter(None, phrases))) if all(phrases) else None


def _denials_last(phrases: Iterable[str]) -> list[str]:
    """In "anything but A and B", a reader would take B to be denied too."""
    return sorted(phrases, key=lambda phrase: phrase.startswith(("anything but ", "the lack of ")))


def lacking(literals: Sequence[Literal], columns: Mapping[str, Column]) -> list[str]:
    """If two or more literals all say that something is absent, the phrases for those things."""
    phrases = []
    for name, operator, value in literals:
        wording = columns[name].wording
        if wording and wording.kind == "presence" and (operator, value) == ("=", "no"):
            phrases.append(wording.phrases.get("yes", ""))
    return phrases if len(phrases) == len(literals) > 1 and all(phrases) else []


def direction(literal: Literal, column: Column) -> tuple[str, str]:
    """The verb and the object for a scale, such as ("prefer", "lower price")."""
    more, wording = literal.operator == "more", column.wording
    if wording and (end := wording.high if more else wording.low):
        return "prefer", end
    if wording and wording.high:
        return "avoid", wording.high
    return "prefer", f"{'higher' if more else 'lower'} {column.name}"


def steps(literal: Literal, column: Column) -> tuple[int, str]:
    """The sign of a scale's points and what earns them, such as (-1, "each step of clutter")."""
    sign, wording = (1 if literal.operator == "more" else -1), column.wording
    if wording and wording.low and wording.high:
        return 1, f"each step towards {wording.high if sign > 0 else wording.low}"
    if wording and wording.high:
        countable = wording.high.startswith(_ARTICLES)
        return sign, f"each step {'towards' if countable else 'of'} {wording.high}"
    if wording or column.order:
        return sign, f"each step up in {column.name}"
    return sign, f"each increase of {column.step} in {column.name}"


def reading(column: Column, cell: str | None) -> str:
    """An item's place on a scale, such as "price is 20", or for a concept its nearer end."""
    if cell is not None and (wording := column.wording) and wording.high:
        if not wording.levels or not cell.isdecimal():
            return f"level {cell} of {wording.high}"
        ends = wording.low or f"the lack of {wording.high}", f"partly {wording.high}", wording.high
        return ends[min(2, int(3 * (int(cell) + 0.5) / wording.levels))]
    return f"{column.name} is {cell or 'unknown'}"


def signed(points: float) -> str:
    """With a true minus sign."""
    return f"{points:+g}".replace("-", "−")


def counted(count: int, things: str) -> str:
    """Such as "1 choice" or "2,000 choices"."""
    return f"{count:,} {things[:-1] if count == 1 else things}"


def listed(parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return "".join(parts)
    comma = "," if any(" and " in part or " where " in part for part in parts) else ""
    return f"{', '.join(parts[:-1])}{comma} and {parts[-1]}"


def _predicate(tests: Sequence[Literal]) -> str:
    operators = [test.operator for test in tests]
    if operators == [">=", "<="]:
        return f"is between {tests[0].value} and {tests[1].value}"
    if operators == ["!=", "!="]:
        return f"is neither {tests[0].value} nor {tests[1].value}"
    return " and ".join(f"{_VERBS[test.operator]} {test.value}" for test in tests)


def _phrases(
    literals: Sequence[Literal], columns: Mapping[str, Column]
) -> dict[Literal, str | None]:
    """Each literal's phrase, if it has one. The two bounds of a range share the lower one's."""
    phrases = {literal: _phrase(literal, columns[literal.attribute]) for literal in literals}
    uppers = {literal.attribute: literal for literal in literals if literal.operator == "<="}
    for lower in literals:
        if lower.operator == ">=" and phrases[lower] and lower.attribute in uppers:
            upper, wording = uppers.pop(lower.attribute), columns[lower.attribute].wording
            assert wording is not None
            del phrases[upper]
            levels = f"levels {lower.value} to {upper.value}"
            levels = f"level {lower.value}" if lower.value == upper.value else levels
            phrases[lower] = (
                f"{levels} on the scale from {wording.low} to {wording.high}"
                if wording.low
                else f"{levels} of {wording.high}"
            )
    return phrases


def _phrase(literal: Literal, column: Column) -> str | None:
    wording, (_, operator, value) = column.wording, literal
    if wording is None:
        return None
    if wording.kind != "levels":
        phrase = wording.phrases.get(value)
        if wording.kind == "presence" and not phrase and wording.phrases.get("yes"):
            phrase = f"the lack of {wording.phrases['yes']}"
        return {"=": phrase, "!=": f"anything but {phrase}"}.get(operator) if phrase else None
    if not wording.high:
        return None
    level, top = int(value), wording.levels - 1
    if operator == "=" and level in (0, top):
        operator = ">=" if level else "<="
    if operator in ("=", "!="):
        return f"{'exactly' if operator == '=' else 'anything but'} level {level} of {wording.high}"
    low = wording.low or f"the lack of {wording.high}"
    if not wording.levels:
        phrase, side = (wording.high, "more") if operator == ">=" else (low, "less")
        return f"{phrase} (level {level} or {side})"
    # A phrase is true of its end, so a test that most levels pass is told by those that fail it.
    passing = wording.levels - level if operator == ">=" else level + 1
    most = 2 * passing > wording.levels + 1
    count = wording.levels - passing if most else passing
    phrase = wording.high if (operator == ">=") != most else low
    return f"{'anything but ' if most else ''}{phrase} (top {count} of {wording.levels} levels)"
