"""How many answers the choosing page needs, measured with simulated choosers on the chairs."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from dvae.answers.records import Answer, Item, Question
from dvae.concepts.encode import Encoded, encode
from dvae.data.pixels import from_array
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.interview import Interview, random_pairs
from dvae.errors import DvaeError
from dvae.evaluation.rule_accuracy import TEST_PAIRS, as_choices
from dvae.evaluation.simulated import agreement, choose, random_preference
from dvae.learning.calls import learn_preferences
from dvae.present.figures import save_figure
from dvae.tables.labels import Labels, table_labels

logger = logging.getLogger(__name__)

FACTORS = ("back_height", "width", "leg_style", "azimuth")
NOISE = 0.1
STEPS = (10, 20, 30, 40, 60, 100)
TARGET = 40
CHOSEN, RANDOM, LEARN = (
    "the page's pairs",
    "random pairs",
    "random decided pairs",
)
UNSEEN = "chairs:count=2000,seed=1"
_THUMBNAIL = 32

Curves = dict[str, np.ndarray]
"""For each way of asking, the accuracy [run, preference, step]."""


class Eyes:
    """Which real chair an item looks like. A generated one has no true factors of its own."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._real = np.stack([self._small(image) for image in catalogue.encoded.images.images])
        self._norms = np.einsum("ij,ij->i", self._real, self._real)
        self._seen: dict[Item, int] = {}

    def row(self, item: Item) -> int:
        if item.concept is None:
            return self._catalogue.row(item)
        if item not in self._seen:
            pixels = self._small(self._catalogue.pixels(item))
            self._seen[item] = int(np.argmin(self._norms - 2 * (self._real @ pixels)))
        return self._seen[item]

    @staticmethod
    def _small(pixels: np.ndarray) -> np.ndarray:
        image = from_array(pixels)
        return 1 - np.asarray(image.reduce(len(pixels) // _THUMBNAIL), np.float32).ravel() / 255


class Chooser(NamedTuple):
    """A simulated person. One answer in ten is wrong: reversed, or a side in place of a tie.

    Attributes:
        forced: Tosses a coin where another would say "no preference".
    """

    utilities: np.ndarray
    eyes: Eyes
    random: np.random.Generator
    forced: bool = False
    noise: float = NOISE

    def __call__(self, question: Question) -> str:
        left, right = (self.utilities[self.eyes.row(item)] for item in question[:2])
        slips = self.random.random() < self.noise
        if left != right:
            return "left" if (left > right) != slips else "right"
        return str(self.random.choice(["left", "right"])) if slips or self.forced else "tie"


def true_factors(encoded: Encoded) -> dict[str, Labels]:
    factors = encoded.images.factors
    if factors is None or not set(FACTORS) <= set(factors.columns):
        raise DvaeError(f"{encoded.folder}: not a run on the chairs. Train on --data=chairs.")
    return {name: labels for name, labels in table_labels(factors).items() if name in FACTORS}


def learning_curves(
    workdirs: Sequence[str],
    *,
    preferences: int = 20,
    seed: int = 0,
    steps: Sequence[int] = STEPS,
    forced: bool = False,
) -> Curves:
    """Rules over each run's discovered concepts, scored on fresh chairs without noise."""
    scores = []
    for place, workdir in enumerate(workdirs):
        logger.info("Simulating %d choosers on %s.", preferences, workdir)
        encoded = encode(workdir)
        true_factors(encoded)
        catalogue, unseen = Catalogue(encoded), encode(workdir, UNSEEN)
        eyes, unseen = Eyes(catalogue), unseen.described_by(unseen.concepts.unnamed())
        scores.append(
            [
                _one_preference(catalogue, eyes, unseen, (seed, place, n), steps, forced)
                for n in range(preferences)
            ]
        )
    return dict(zip((CHOSEN, RANDOM, LEARN), np.moveaxis(np.array(scores), 2, 0), strict=True))


def _one_preference(
    catalogue: Catalogue,
    eyes: Eyes,
    unseen: Encoded,
    seed: tuple[int, ...],
    steps: Sequence[int],
    forced: bool,
) -> list[list[float]]:
    random, items = np.random.default_rng(seed), catalogue.encoded.items
    factors = true_factors(catalogue.encoded)
    hidden = random_preference(factors, random)
    utilities, fresh = hidden.utilities(factors), hidden.utilities(true_factors(unseen))
    test = choose(fresh, np.arange(len(fresh)), TEST_PAIRS, random)
    decided = as_choices(items.ids, choose(utilities, catalogue.sample, steps[-1], random, NOISE))
    chooser = Chooser(utilities, eyes, random, forced)

    def any_pair(_: Interview) -> Question:
        left, right = catalogue.sample[random_pairs(len(catalogue.sample), 1, random)[0]]
        return Question(catalogue.real(left), catalogue.real(right), "random")

    def curve(ask: Callable[[Interview], Question | None]) -> list[float]:
        answers: list[Answer] = []
        scores = []
        for count in range(steps[-1] + 1):
            interview = Interview(catalogue, str(seed), answers)
            if count in steps:
                scores.append(agreement(interview.rules.ranks(unseen.items), test)[0])
            if question := ask(interview):
                answers.append(Answer(str(count), question, chooser(question)))
        return scores

    learnt = (learn_preferences(items, decided[:count], folds=0).rules for count in steps)
    return [
        curve(lambda interview: interview.question),
        curve(any_pair),
        [agreement(rules.ranks(unseen.items), test)[0] for rules in learnt],
    ]


def summary(curves: Curves, steps: Sequence[int] = STEPS) -> list[str]:
    """A Markdown table, and the gain of the page at `TARGET` answers over each baseline's last."""
    lines = [
        "| pairs | answers | mean ± s.e. | median | worst | mean of each run |",
        "|---" * 6 + "|",
    ]
    at = min(range(len(steps)), key=lambda k: abs(steps[k] - TARGET))
    for name, scores in curves.items():
        for k in dict.fromkeys((at, len(steps) - 1)):
            own = scores[..., k]
            runs = ", ".join(f"{mean:.3f}" for mean in own.mean(axis=1))
            lines.append(
                f"| {name} | {steps[k]} | {own.mean():.3f} ± {_error(own):.3f} | "
                f"{np.median(own):.3f} | {own.min():.3f} | {runs} |"
            )
    lines.append("")
    means = curves[CHOSEN].mean(axis=(0, 1))
    for name in (LEARN, RANDOM):
        last = curves[name][..., -1]
        gain = curves[CHOSEN][..., at] - last
        reached = next((s for s, m in zip(steps, means, strict=True) if m >= last.mean()), None)
        lines.append(
            f"Against {steps[-1]} {name}: {gain.mean():+.3f} ± {_error(gain):.3f} at {steps[at]} "
            f"answers; {f'first reached at {reached}' if reached else 'not reached'}."
        )
    return lines


def draw_curves(path: Path, curves: Curves, steps: Sequence[int] = STEPS) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, scores), colour in zip(
        curves.items(), ("#1f5f8b", "#8a8f99", "#d2620f"), strict=True
    ):
        flat = scores.reshape(-1, len(steps))
        mean, error = flat.mean(axis=0), np.array([_error(column) for column in flat.T])
        axes.plot(steps, mean, "o-", color=colour, markersize=3, label=name)
        axes.fill_between(steps, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
        if name == LEARN:
            axes.axhline(mean[-1], color=colour, linestyle=":", linewidth=1)
    axes.axvline(TARGET, color="#8a8f99", linestyle=":", linewidth=1)
    axes.set(xlabel="simulated answers", ylabel="accuracy on fresh pairs", xlim=(0, steps[-1] + 2))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    save_figure(figure, path)


def _error(scores: np.ndarray) -> float:
    return float(scores.std(ddof=1) / np.sqrt(scores.size))
