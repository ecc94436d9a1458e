"""What a reader must know beside a verdict, and what would settle a doubtful one."""

from dvae.learning.result import Result
from dvae.learning.tuning import WORTH_MORE
from dvae.symbolic.language.english import listed

_DOUBTS = {
    "side": "The side on which each was shown explains the choices just as well, so side and taste "
    "cannot be told apart. Show each pair on random sides.",
    "people": "These people disagree too much to say which way other people would go.",
}
_NEEDS = {
    "items": "More {noun} would help more than further answers about these.",
    "answers": "More answers would help, about these {noun} or others.",
    "people": "More people would help more than further answers from these.",
}
_MOST_RIVALS, _LONGEST_QUOTE = 2, 200


def caveats(result: Result, noun: str) -> list[str]:
    """Sentences for the first screen. `noun` is what to call the items."""
    evidence, lines = result.evidence or {}, _clusters(result, noun)
    doubt = evidence.get("doubt")
    if result.controls:
        lines.append(f"The rule and its accuracy hold {listed(result.controls)} fixed.")
    several = result.segmentation is not None and result.segmentation.is_better
    if several:
        lines.append(f"One rule hides {len(result.segments)} kinds of taste, which follow below.")
    if result.verdict != "none":
        lines += _rivals(result) + _unseen_by_the_rule(result)
    elif result.cv and result.cv.beats_chance and not doubt:
        lines.append(
            f"The rule predicts more choices among the same {noun}, but each of them may be liked "
            "for reasons of its own."
        )
    if result.verdict != "clear" and doubt:
        lines.append(_DOUBTS[doubt])
    opposed = result.verdict == "none" and result.variation and result.variation.differ
    if several:
        return lines
    if opposed and not doubt:
        lines.append("These people differ in taste, which one rule for all of them may hide.")
    elif result.verdict != "clear" and "needs" in evidence and doubt != "side":
        lines.append(_NEEDS[evidence["needs"]].format(noun=noun))
    return lines


def _clusters(result: Result, noun: str) -> list[str]:
    if (independent := result.counts.independent) is None:
        return []
    by_groups = result.cv is not None and result.cv.hold_out == "groups"
    what = "Near duplicates and groups" if by_groups else "Near duplicates"
    items = f"{result.counts.items:,} {noun}"
    if result.contrasted:
        return [
            f"{what} make {independent:,} sets of the {items}. The pattern lies within those sets, "
            "so accuracy is measured there."
        ]
    return [f"{what} count as one, so the {items} count as {independent:,}."]


def _rivals(result: Result) -> list[str]:
    phrases = [statement.phrase for statement in result.rules.statements()]
    replaced: dict[str, list[str]] = {}
    for place, rule in result.rivals:
        replaced.setdefault(rule.phrases()[0], []).append(f"“{phrases[place]}”")
    lines = [
        f"“{rival[:1].upper()}{rival[1:]}” fits about as well as {' or '.join(own)}."
        for rival, own in replaced.items()
    ]
    for other in result.alternatives[:1]:
        theirs = [statement.phrase for statement in other.statements()]
        added = [f"“{phrase}”" for phrase in theirs if phrase and phrase not in phrases]
        dropped = [f"“{phrase}”" for phrase in phrases if phrase and phrase not in theirs]
        change = f"with {listed(added)} in place of {listed(dropped)}"
        if not (added and dropped) or len(change) > _LONGEST_QUOTE:
            change = "and is given below"
        if not lines or any(phrase and phrase not in (*phrases, *replaced) for phrase in theirs):
            lines.insert(0, f"Another rule fits about as well, {change}.")
    return lines[:_MOST_RIVALS]


def _unseen_by_the_rule(result: Result) -> list[str]:
    if result.cv is None:
        return []
    models = result.cv.models
    own, (low, high) = models["rules"]
    box = models.get("bradley_terry") or models["black_box"]
    if box.accuracy < own + 2 * max(WORTH_MORE, (high - low) / 4):
        return []
    return [
        "The black box sees much that the rule does not, so a condition may only stand in for "
        "something else."
    ]
