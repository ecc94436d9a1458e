"""A result as text, for the terminal and for notebooks."""

import html
from collections.abc import Sequence

from dvae.learning.accuracy import MODEL_NAMES, CrossValidation
from dvae.learning.result import Result
from dvae.present.questions import effects_key
from dvae.present.view import Condition, People, View
from dvae.tables.sheet import first_few

_SHOWN, _SHARED_SHOWN = 3, 10
Blocks = Sequence[Sequence[str]]


def summary(result: Result) -> str | None:
    """The verdict in plain sentences; with parts, how many people have each."""
    view = View.of(result)
    return people.summary if (people := view.people) else view.summary


def caveats(result: Result) -> list[str]:
    return View.of(result).caveats


def as_text(result: Result) -> str:
    view = View.of(result)
    if people := view.people:
        return _paragraphs(_of_people(view, result, people))
    opening = [view.summary, *view.caveats] if view.summary else []
    rules = result.rules
    return _paragraphs([opening, rules.english(), rules.asp(), *_figures(view, result)])


def as_html(result: Result) -> str:
    if result.parts:
        return f"<pre>{html.escape(as_text(result))}</pre>"
    view = View.of(result)
    opening = "".join(
        f"<p>{html.escape(line)}</p>" for line in (view.summary, *view.caveats) if line
    )
    figures = html.escape(_paragraphs(_figures(view, result)))
    return f"{opening}{result.rules._repr_html_()}<pre>{figures}</pre>"


def _figures(view: View, result: Result) -> Blocks:
    fit = []
    if not view.verdict:
        space = ", ".join(f"{k}={v}" for k, v in result.space.items() if k.startswith("max_"))
        proof = "Proved optimal" if result.optimal else "Not proved optimal"
        score = f"Score {result.score} = length {result.length} + penalty {result.penalty}."
        fit.append(f"{score} {proof} for {space}.")
    count = result.counts.judgements
    fit.append(f"Training accuracy {result.train_accuracy:.3f} on {count:,} examples.")
    others = [f"  {' '.join(rules.english())}" for rules in result.alternatives]
    alike = "that fit about as well" if view.verdict else "found with the same score"
    missed = [f"  {miss.text}" for miss in result.unexplained]
    return [
        _conditions(view),
        [*_held_out(result.cv), *view.agreement, *result.advice],
        _effects(view, result),
        _differences(view, result),
        *_segments(view, result),
        [*fit, *view.stop, *view.column_kinds, *result.notes],
        _section(f"Other rules {alike}:", others, _SHOWN),
        _section("Left unexplained:", missed, _SHOWN),
    ]


def _conditions(view: View) -> list[str]:
    known = [(one, one.figures) for one in view.conditions if one.figures]
    if view.verdict and view.judgements == "labels":
        judged = (one for one, _ in known if one.probability is not None)
        lines = [f"  {one.probability:11.2f}  {_with_standing(one)}" for one in judged]
        return _section("  probability  rule", lines)
    if view.verdict:
        lines = [
            f"  {one.probability:11.2f}  {figures.effect:6.0%}  {_with_standing(one)}"
            for one, figures in known
        ]
        return _section("  probability  effect  condition", lines)
    lines = [
        f"  {figures.stability:4.0%}  {one.words.english}"
        for one, figures in known
        if figures.stability is not None
    ]
    return _section("Learnt again in this share of bootstrap samples:", lines)


def _effects(view: View, result: Result) -> list[str]:
    if not result.effects:
        return []
    lines = ["What you asked about:"]
    for name, effect, alone, adjusted in view.effects:
        standing = f" [{effect.standing}]" if effect.standing else ""
        lines.append(f"  {name}{standing}: {effect.answer_text}")
        lines.append(f"    for {effect.per}: {alone} alone, {adjusted} adjusted")
    return [*lines, effects_key(result)]


def _segments(view: View, result: Result) -> Blocks:
    blocks = [[view.segments_summary] if view.segments_summary else []]
    for number, segment in enumerate(result.segments, 1):
        own, members = View.of(segment.result), segment.members
        lines = [f"Kind {number}, {len(members):,} people: {first_few(members, _SHOWN)}."]
        lines += [f"  {line}" for line in (own.summary, *segment.result.rules.english())]
        if segment.apart:
            lines.append(f"  What sets them apart: {'; '.join(segment.sets_apart)}.")
        blocks.append(lines)
    return blocks


def _with_standing(condition: Condition) -> str:
    phrase = condition.words.phrase
    return f"{phrase} [{condition.standing}]" if condition.standing else phrase


def _held_out(cv: CrossValidation | None, over: str = "") -> list[str]:
    if cv is None:
        return []
    width = max(len(MODEL_NAMES[key]) for key in cv.models)
    lines = [f"Held-out accuracy{over} ({cv.folds} folds of {cv.hold_out}):"]
    lines += [f"  {MODEL_NAMES[key]:<{width}}  {own}" for key, own in cv.models.items()]
    if cv.ties is not None:
        lines.append(f"  {'chance':<{width}}  0.500")
        lines.append(f"  The rules tie on {cv.ties:.0%} of these; a tie counts as half.")
    if len(cv.by_size) > 1:
        sizes = ", ".join(f"{k}: {accuracy:.2f}" for k, accuracy in enumerate(cv.by_size, 1))
        lines.append(f"  As points, by number of conditions: {sizes}.")
    return lines


def _differences(view: View, result: Result) -> list[str]:
    """How much the people differ, and whether their groups do."""
    lines = []
    if result.variation and view.verdict != "none":
        finding = "differ more than" if result.variation.differ else "differ no more than"
        lines.append(f"The people {finding} chance explains. Who goes each condition's way:")
        lines += [f"  {one.words.phrase}: {one.agreeing}" for one in view.conditions]
    elif result.variation and result.variation.differ:
        advice = "" if result.parts else " Try --by for each one's rule."
        lines.append(f"The people differ more than chance explains.{advice}")
    return [*lines, *view.groups[:1], *(f"  {line}" for line in view.groups[1:])]


def _of_people(view: View, result: Result, people: People) -> Blocks:
    parts, crowd, proved = list(result.parts.values()), [], ""
    if result.pooled:
        crowd = [f"One rule for everybody. {view.summary}", *view.caveats]
        crowd += result.rules.english()
        crowd += [*_effects(view, result), *_differences(view, result)]
    else:
        proved = f"Proved optimal for {sum(part.optimal for part in parts)} of {len(parts)}. "
    training = sum(part.train_accuracy for part in parts) / len(parts)
    shared = [f"  {own.people:6}  {own.first:5}  {own.english}" for own in people.shared]
    return [
        [people.summary] if people.summary else [],
        [f"{name}: {' '.join(part.rules.english())}" for name, part in people.each],
        _section(
            f"What the {len(parts)} people share:\n  people  first  rule", shared[:_SHARED_SHOWN]
        ),
        crowd,
        [
            f"{proved}Mean training accuracy {training:.3f}.",
            *view.stop,
            *result.notes,
            *view.column_kinds,
        ],
        _held_out(people.held_out, f", mean over {people.tested} people"),
    ]


def _paragraphs(blocks: Blocks) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _section(title: str, lines: list[str], most: int | None = None) -> list[str]:
    shown = lines[:most]
    if len(lines) > len(shown):
        shown.append(f"  and {len(lines) - len(shown):,} more.")
    return [title, *shown] if lines else []
