"""What merging twins does to the concepts of `gmm_full` on the chairs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import dvae
from dvae.concepts.encode import Encoded
from dvae.concepts.pictures import traversal
from dvae.evaluation.concept_accuracy import best_match
from dvae.evaluation.rule_accuracy import rule_accuracy
from dvae.present.markdown import spread
from dvae.tables.labels import table_labels

HEADER = (
    *("`--select`", "concepts", "concept accuracy", "armrests", "best second concept"),
    *("faintest change", "rule accuracy"),
)
_FRESH = "chairs:count=4400,seed=7"
_DIGITS = (0, 3, 2, 2, 1, 3)


def figures(encoded: Encoded) -> list[float]:
    """The change is the root mean square over a traversal's pixels, in grey levels of 255."""
    assert encoded.images.factors is not None
    truth, concepts = table_labels(encoded.images.factors), encoded.concepts.concepts
    accuracies = np.array(
        [
            [best_match(encoded.classes(c)[:, None], t.classes).accuracy for c in concepts]
            for t in truth.values()
        ]
    )
    code = np.stack([encoded.classes(concept) for concept in concepts], axis=1)
    chosen = {name: best_match(code, labels.classes).accuracy for name, labels in truth.items()}
    drawn = (traversal(encoded.trained, encoded.code, c, range(32)) for c in concepts)
    faintest = min(np.sqrt(np.square(np.ptp(own, axis=1), dtype=float).mean()) for own in drawn)
    return [
        *(len(concepts), float(np.mean(list(chosen.values()))), chosen["armrests"]),
        *(
            np.sort(accuracies)[:, -2].max(),
            faintest,
            rule_accuracy(encoded.items, truth)["median"],
        ),
    ]


def merged_and_not(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    runs = [dvae.train(folder / f"seed{s}", model="gmm_full", beta=250, seed=s) for s in seeds]
    for select in ("information", "merged"):
        found = [figures(dvae.encode(run.workdir, _FRESH, select=select)) for run in runs]
        yield [f"`{select}`", *map(spread, np.transpose(found).tolist(), _DIGITS)]
