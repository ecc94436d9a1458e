"""The answers beside a rule, in words: the user's own hypotheses, and kinds of taste."""

from collections.abc import Sequence

from dvae.learning.figures import MATTERS, Effect, Interval, excludes_zero
from dvae.learning.result import Result
from dvae.symbolic.language.english import listed


def effect_title(effect: Effect, effects: Sequence[Effect]) -> str:
    several = len({own.label for own in effects}) > 1
    return f"{effect.concept}, for {effect.label}" if several else effect.concept


def with_interval(estimate: float | None, interval: Interval | None) -> str:
    """Such as "+0.42 (0.21 to 0.63)", with as many decimals as the interval's width calls for."""
    if estimate is None or interval is None:
        return "cannot be told"
    width = interval[1] - interval[0]
    digits = next((k for k in range(6) if width * 10**k >= 10), 6)
    text = f"{estimate:+z.{digits}f} ({interval[0]:z.{digits}f} to {interval[1]:z.{digits}f})"
    return text.replace("-", "−")


def effects_key(result: Result) -> str:
    """What the figures of the effects mean."""
    first, pers = result.effects[0], list(dict.fromkeys(own.per for own in result.effects))
    unit = first.unit
    if len({own.label for own in result.effects}) == 1 and first.label:
        unit = unit.replace("the class's share", f"the share that is {first.label}")
    what = f"for {pers[0]}" if len(pers) == 1 else "for the difference given with each"
    fixed = f" Both hold {listed(result.controls)} fixed." if result.controls else ""
    bent = " A scale that matters with no clear slope is firm in the rule in another way."
    bent *= any(map(_matters_without_a_slope, result.effects))
    together = "The 95% intervals hold for all of them together" if result.effects[1:] else ""
    return (
        f"Effects are in {unit}, {what}. An adjusted effect holds the rule's other conditions "
        f"fixed.{fixed} {together or 'The intervals are of 95%'}. “No sign” does not rule out an "
        f"effect within its interval.{bent}"
    )


def _matters_without_a_slope(effect: Effect) -> bool:
    intervals = effect.interval, effect.adjusted_interval
    return effect.answer == MATTERS and not any(map(excludes_zero, intervals))


def segments_summary(result: Result) -> str | None:
    """Whether there is one taste or several, and what that is worth."""
    if (tested := result.segmentation) is None:
        return None
    if result.verdict == "none" and not tested.is_better:
        return "No split of these people into kinds of taste clearly predicts their answers better."
    differ = result.variation and result.variation.differ
    one = "There is one taste" + (", from which people stray in their own ways" if differ else "")
    if tested.kinds == 1:
        return f"{one}: no split of these people predicts their answers better."
    if tested.accuracy is None or tested.one_rule is None or tested.gain_interval is None:
        return f"These {tested.kinds} kinds of taste have not been tested on held-out answers."
    low, high = (f"{100 * end:z.1f}" for end in tested.gain_interval)
    figures = (
        f"{round(100 * tested.accuracy)} times in 100, against {round(100 * tested.one_rule)} for "
        f"one rule (a gain of {low} to {high})"
    ).replace("-", "−")
    if tested.is_better:
        return (
            f"There are {len(result.segments)} kinds of taste. On a person's held-out pairs, the "
            f"rule of their kind is right {figures}."
        )
    return f"{one}: rules for {tested.kinds} kinds would be right {figures}."
