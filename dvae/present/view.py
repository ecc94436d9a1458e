"""One view of a result, in words and figures. The terminal, the report and the page lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dvae.learning.accuracy import CrossValidation, mean_over_people
from dvae.learning.figures import Effect
from dvae.learning.result import Difference, Result, RuleFigures, Rules, Shared
from dvae.learning.tuning import STRONG_EVIDENCE
from dvae.present.caveats import caveats
from dvae.present.questions import effect_title, segments_summary, with_interval
from dvae.symbolic.deadline import STOPS
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.english import counted, listed
from dvae.symbolic.language.label_points import LabelPoints
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rule_set import Statement
from dvae.tables.sheet import first_few

BADGES = {"clear": "Clear pattern", "weak": "Weak pattern", "none": "No clear pattern"}
_OPENINGS = {
    "clear": "There is a clear pattern",
    "weak": "There is a weak pattern",
    "none": "There is no clear pattern",
}
_AGREEMENTS = {
    "repeats": "Asked again, a person gives the same answer {:.0%} of the time.",
    "others": "Two people give the same answer {:.0%} of the time.",
    "halves": "Two halves of the people order a pair alike {:.0%} of the time.",
}
_LONGEST_HEADLINE, _MOST_IN_A_HEADLINE = 105, 3
_LEAST_LEAD = 5  # Without a probability, a rule that wins by fewer examples than this is a guess.
_MOST_COLUMNS, _MOST_PEOPLE = 20, 0.75


class Condition(NamedTuple):
    """One rule.

    Attributes:
        words: Its sentence, its phrase and its ASP.
        guess: Whether it is too doubtful to be stated as firm.
        probability: That it belongs in the rule, if that is known.
        figures: How it fared, if that is known.
        agree: The share of people who go its way, if there are several.
        agreeing: The same in words, as a count where some were shown nothing that it decides.
        columns: The names of the columns that it mentions.
        standing: Whether people have checked the names of its concepts, if it has any.
    """

    words: Statement
    guess: bool
    probability: float | None
    figures: RuleFigures | None
    agree: float | None
    agreeing: str
    columns: list[str]
    standing: str


class People(NamedTuple):
    """Each person's own result. `held_out` is the mean over the `tested` people."""

    each: list[tuple[str, Result]]
    summary: str | None
    shared: list[Shared]
    held_out: CrossValidation | None
    tested: int


@dataclass(frozen=True)
class View:
    """Rules, with their figures if there are any.

    Attributes:
        rules: None if there is only a run to show.
        result: None if the rules come without figures.
        noun: What to call the items, such as "images".
    """

    rules: Rules | None
    result: Result | None = None
    noun: str = "items"

    @classmethod
    def of(cls, result: Result, noun: str = "items") -> "View":
        return cls(result.rules if result.pooled else None, result, noun)

    @property
    def verdict(self) -> str | None:
        return self.rules.verdict if self.rules else None

    @property
    def badge(self) -> str:
        if self.verdict == "weak" and self._is_strong:
            return "No firm condition"
        return BADGES.get(self.verdict or "", "")

    @property
    def judgements(self) -> str:
        """What to call them, such as "ratings"."""
        if self.result:
            return self.result.nouns.judgements
        return "labels" if self.rules and self.rules.task == "labels" else "choices"

    @property
    def basis(self) -> str:
        """What was judged, such as "188 ratings of 94 images by 2 people"."""
        assert self.result is not None
        judgements, items, people, _ = self.result.counts
        reading, said = self.result.reading, counted(judgements, self.judgements)
        if self.result.nouns.of_items:
            said += f" of {counted(items, self.noun)}"
        elif reading and reading.counts.get("ratings"):
            said = f"{counted(reading.counts['ratings'], 'ratings')}, as {judgements:,} pairs"
        return f"{said} by {people:,} people" if people and people > 1 else said

    @property
    def conditions(self) -> list[Condition]:
        if self.rules is None:
            return []
        rules, result, found = self.rules, self.result, []
        for place, words in enumerate(rules.statements()):
            figures = result.figures[place] if result and result.figures else None
            agree, agreeing = None, ""
            if result and (variation := result.variation):
                agree = variation.agree[place]
                shown = variation.shown[place] if variation.shown else variation.people
                agreeing = f"{agree:.0%} of people"
                if shown < variation.people:
                    agreeing = f"{round(agree * shown):,} of the {shown:,} who were shown it"
            literals = rules.shown[place].literals if place < len(rules.shown) else ()
            columns = list(dict.fromkeys(literal.attribute for literal in literals))
            if place < len(rules.probabilities):
                guess, probability = rules.guesses[place], rules.probabilities[place]
            else:
                thin = figures is not None and figures.right - figures.wrong < _LEAST_LEAD
                guess, probability = thin and bool(words.verb), None
            standing = _standing([rules.by_name[name] for name in columns])
            found.append(
                Condition(words, guess, probability, figures, agree, agreeing, columns, standing)
            )
        return found

    @property
    def summary(self) -> str | None:
        """The verdict in plain sentences."""
        if self.verdict is None or self.result is None:
            return None
        opening = f"{_OPENINGS[self.verdict]} in {self.basis}."
        if self.verdict == "weak" and self._is_strong:
            opening = f"There is a pattern in {self.basis}, but no one condition is firm."
        if self.verdict == "none":
            return (
                f"{opening} The rule below is only the best guess."
                if self.rules and self.rules.rules
                else opening
            )
        return f"{opening} {self.accuracy}" if self.result.cv else opening

    @property
    def _is_strong(self) -> bool:
        """Whether the rule as a whole has strong evidence, and beats chance."""
        result = self.result
        evidence = (result.evidence or {}).get("over_items", 0) if result else 0
        return bool(evidence >= STRONG_EVIDENCE and result and result.cv and result.cv.beats_chance)

    @property
    def caveats(self) -> list[str]:
        if not (self.verdict and self.result):
            return []
        about = self.result.reading and self.result.reading.about
        return [*([about] if about else []), *caveats(self.result, self.noun)]

    @property
    def bars(self) -> list[tuple[str, int]]:
        """Right answers in 100 on what was held out, each with its name."""
        if self.result is None or self.result.cv is None:
            return []
        scores = {key: round(100 * own.accuracy) for key, own in self.result.cv.models.items()}
        if "commonest" in scores:
            names = {"commonest": "Guessing", "rules": "These rules", "black_box": "Black box"}
            return [(name, scores[key]) for key, name in names.items()]
        if "tree" in scores:
            return [("These rules", scores["rules"]), ("Decision tree", scores["tree"])]
        whose = "This rule" if self.rules else "Each person's rule"
        return [("Guessing", 50), (whose, scores["rules"]), ("Black box", scores["bradley_terry"])]

    @property
    def accuracy(self) -> str:
        """The same as `bars`, in sentences."""
        if self.result is None:
            return (
                "The rule comes without its figures, so this page cannot say how often it is right."
            )
        if self.result.cv is None:
            return "The rule has not been tested on answers that it had not seen."
        unseen = {"groups": "For groups", "items": f"On {self.noun}", "pairs": "On pairs"}
        opening, scores = unseen[self.result.cv.hold_out], [score for _, score in self.bars]
        if self.judgements == "labels":
            own, others = scores[0], f"A decision tree gets {scores[1]}"
            if len(scores) == 3:
                own = scores[1]
                others = f"The commonest class gets {scores[0]}, and a black box {scores[2]}"
            return (
                f"{opening} that they had not seen, these rules give the right label {own} times "
                f"in 100. {others}."
            )
        whose = "the rule" if self.rules else "each person's rule"
        hard = " Most of these pairs were picked to be hard." if self.result.hard_pairs else ""
        return (
            f"{opening} that it had not seen, {whose} picks the preferred one {scores[1]} times "
            f"in 100. Guessing gets 50, and a black box {scores[2]}.{hard}"
        )

    @property
    def headline(self) -> str:
        """What is liked, in one line."""
        result, kind = self.result, self.judgements
        if self.verdict == "none":
            if result and result.segments and result.segmentation and result.segmentation.is_better:
                return (
                    f"These people have {len(result.segments)} kinds of taste, and none in common"
                )
            if result and (result.parts or (result.variation and result.variation.differ)):
                return "These people have no clear taste in common"
            return f"No clear pattern in these {kind}"
        phrased = [condition for condition in self.conditions if condition.words.verb]
        if not phrased:
            if result and result.parts:
                return "What each person prefers"
            if kind == "labels":
                return f"What these labels {'may mean' if self.verdict == 'weak' else 'mean'}"
            return "What the rules say" if self.rules else "What the model found"
        assert self.rules is not None
        firm = [condition for condition in phrased if not condition.guess]
        crowd = result is not None and (result.counts.people or 0) > 1
        if isinstance(self.rules, LabelPoints):
            return _set_apart(self.rules.label, firm, phrased)
        subject = ("People" if crowd else f"These {kind}") + ("" if firm else " may")
        in_turn = self.rules.form == "priorities" and self.rules.leading < len(phrased)
        if not firm and not in_turn:
            phrased.sort(key=lambda condition: -(condition.probability or 0))
        for count in range(_MOST_IN_A_HEADLINE if firm else 2, 0, -1):
            shown = [condition.words for condition in (firm or phrased)[:count]]
            words = f"{subject} {_joined(shown, in_turn, 'prefer' if crowd else 'favour')}"
            if len(words) <= _LONGEST_HEADLINE:
                return words
        return f"What these {kind} favour"

    @property
    def sizes(self) -> list[tuple[float, str]]:
        """Each condition's effect, as a share of the largest and in words. All have one unit."""
        figures = self._sized
        if self._has_own_units:
            values = [max(0.0, own.difference or 0) for own in figures]
            unit = "rating points" if self._outcome == "rating" else "percentage points"
            rounded = (float(f"{value:.2g}") for value in values)
            said = [f"{value:,g} {unit[:-1] if value == 1 else unit}" for value in rounded]
        else:
            values = [own.effect for own in figures if own.effect is not None]
            said = [f"{value:.0%} of the effect" for value in values]
        return [
            (value / (max(values) or 1), text) for value, text in zip(values, said, strict=True)
        ]

    @property
    def sizes_key(self) -> str:
        """What the figures of `sizes` are."""
        if not self._has_own_units:
            return ""
        outcome = {
            "rating": "the rating",
            "rate": "the rate",
            "chance": "the chance to be chosen",
        }.get(self._outcome, "the chance of that label")
        return f"Each figure is how much {outcome} differs between a condition's two ends."

    @property
    def _sized(self) -> list[RuleFigures]:
        return [one.figures for one in self.conditions if one.figures and one.words.verb]

    @property
    def _has_own_units(self) -> bool:
        return bool(self._sized) and all(own.difference is not None for own in self._sized)

    @property
    def _outcome(self) -> str:
        model = self.rules.rating if isinstance(self.rules, PreferenceRules) else None
        return model.outcome if model else ""

    @property
    def do_people_agree(self) -> str:
        """An answer to that question."""
        result = self.result
        if result is None or (variation := result.variation) is None:
            return ""
        if result.segmentation and result.segmentation.is_better:
            return f"Only in part. They fall into {len(result.segments)} kinds of taste."
        if self.verdict == "none":
            return "No. Their tastes differ." if variation.differ else "These answers do not tell."
        firm = [one for one in self.conditions if not one.guess] or self.conditions
        if min(one.agree or 0 for one in firm) >= _MOST_PEOPLE:
            degree = ", though some more strongly than others" if variation.differ else ""
            return f"Yes. Most of them go the rule's way{degree}."
        if variation.differ:
            return "Only in part. Many of them go against a condition."
        return "As far as these answers tell, yes. They differ no more than chance explains."

    @property
    def agreement(self) -> list[str]:
        shares = self.result.agreement if self.result else {}
        return [_AGREEMENTS[key].format(own) for key, own in shares.items() if own is not None]

    @property
    def groups(self) -> list[str]:
        """Whether groups of people differ, and then in what."""
        if self.result is None or (test := self.result.comparison) is None:
            return []
        sizes = ", ".join(f"{name} ({size:,})" for name, size in list(test.groups.items())[:12])
        finding = "differ in taste" if test.differ else "do not clearly differ in taste"
        return [
            f"The groups of {test.column} {finding} (p = {test.p_value:.3f}): {sizes}.",
            *map(self._difference, test.differences),
        ]

    def _difference(self, difference: Difference) -> str:
        rule, most, least, p_value, means = difference
        figures = ""
        if means and self.result and self.result.nouns.of_items:
            figures = "they give it {:.3g} on average, against {:.3g}; ".format(*means)
        elif means:
            figures = "they pick it {:.0%} of the time, against {:.0%}; ".format(*means)
        return f"{most} {rule.phrases()[0]}, more than {least} do ({figures}p = {p_value:.3f})."

    @property
    def people(self) -> People | None:
        if self.result is None or not self.result.parts:
            return None
        tested, summary = [part.cv for part in self.result.parts.values() if part.cv], None
        if self.result.pooled:
            summary = (
                "There is a clear pattern for {clear:,} people, a weak one for {weak:,}, "
                "and none for {none:,}."
            ).format(**self.result.verdicts)
        each, shared = list(self.result.parts.items()), self.result.shared()
        return People(each, summary, shared, mean_over_people(tested), len(tested))

    @property
    def effects(self) -> list[tuple[str, Effect, str, str]]:
        """Each with its title, and its figures alone and adjusted."""
        every = self.result.effects if self.result else ()
        return [
            (
                effect_title(own, every),
                own,
                with_interval(own.estimate, own.interval),
                with_interval(own.adjusted_estimate, own.adjusted_interval),
            )
            for own in every
        ]

    @property
    def segments_summary(self) -> str | None:
        return segments_summary(self.result) if self.result else None

    @property
    def stop(self) -> list[str]:
        if self.result is None or self.result.stopped is None:
            return []
        reason = STOPS[self.result.stopped]
        lines = [f"Stopped by {reason}: the best so far, without the checks left unfinished."]
        if self.result.unfinished:
            lines.append(f"{len(self.result.unfinished):,} people were not reached.")
        return lines

    @property
    def column_kinds(self) -> list[str]:
        """How the user's own columns were read. A run's concepts leave no doubt."""
        lines, columns = [], self.result.columns if self.result else ()
        for kind in ("ordered", "nominal"):
            if names := [c.name for c in columns if c.describe() == kind and c.wording is None]:
                lines.append(f"Read as {kind}: {first_few(names, _MOST_COLUMNS)}.")
        return lines


def _set_apart(label: str, firm: Sequence[Condition], every: Sequence[Condition]) -> str:
    opening = f"What {'sets' if firm else 'may set'} “{label}” apart"
    for count in range(_MOST_IN_A_HEADLINE, 0, -1):
        words = f"{opening}: {listed([own.words.phrase for own in (firm or every)[:count]])}"
        if len(words) <= _LONGEST_HEADLINE:
            return words
    return opening


def _standing(columns: Sequence[Column]) -> str:
    said = {c.name: c.wording.standing for c in columns if c.wording and c.wording.standing}
    if len(set(said.values())) == 1 and len(said) == len(columns):
        return next(iter(said.values()))
    return "; ".join(f"{name}: {standing}" for name, standing in said.items())


def _joined(statements: Sequence[Statement], in_turn: bool, prefer: str) -> str:
    """Such as "prefer wheels, then a tall back", or "prefer nature and dogs, and avoid mud"."""
    parts = [(prefer if own.verb == "prefer" else own.verb, own.thing) for own in statements]
    if in_turn:
        before = ["", *(verb for verb, _ in parts)]
        steps = zip(parts, before, strict=False)
        return ", then ".join(
            thing if verb == last else f"{verb} {thing}" for (verb, thing), last in steps
        )
    things: dict[str, list[str]] = {}
    for verb, thing in sorted(parts, key=lambda part: part[0] != prefer):
        things.setdefault(verb, []).append(thing)
    return ", and ".join(f"{verb} {listed(own)}" for verb, own in things.items())
