"""Scores an item table against known factors, beside the perfect code: the labels themselves."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dvae.data.image_set import ImageSet
from dvae.errors import DvaeError
from dvae.evaluation import disentanglement
from dvae.evaluation.compression import bits_an_item, variance_kept
from dvae.evaluation.concept_accuracy import CHOOSE_ON, SCORE_ON, best_match
from dvae.evaluation.factorisation import factorisation
from dvae.evaluation.probe import probe_accuracy
from dvae.evaluation.rule_accuracy import rule_accuracy
from dvae.tables.items import ItemTable, take_items
from dvae.tables.labels import UNKNOWN, Classes, Labels, table_labels

FORMAT_VERSION = 1
MIN_LABELS = 10
_GROUPS = {
    "rule_accuracy": "Rule accuracy",
    "factorisation": "Factorisation",
    "infomec": "InfoMEC",
    "dci": "DCI",
}
_SINGLES = {
    "mig": "MIG",
    "linear_probe": "Linear probe, mean",
    "bits": "Bits an image",
    "variance_kept": "Pixel variance kept",
}


@dataclass(frozen=True)
class Evaluation:
    """Metrics of a code and of the perfect code, and the reason for each one left out."""

    scores: dict[str, Any]
    perfect: dict[str, Any]
    labelled: int
    left_out: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        whole = asdict(self)
        return {"format_version": FORMAT_VERSION, **whole.pop("scores"), **whole}

    def __str__(self) -> str:
        ours, best = self.scores, self.perfect
        rows = [("Concept accuracy, mean", ours["concept_accuracy"], best["concept_accuracy"], "")]
        for name, match in ours["factors"].items():
            note = f"{match['concept'] or '-'}; {match['read_as']}"
            note += "" if match["discovered"] else "; not discovered"
            rows.append((f"  {name}", match["accuracy"], best["factors"][name]["accuracy"], note))
        for key, title in _GROUPS.items():
            for part in ours[key] or {}:
                if part != "preferences":
                    ideal = (best[key] or {}).get(part)
                    rows.append((f"{title}, {part.replace('_', '-')}", ours[key][part], ideal, ""))
        rows += [(title, ours[key], best[key], "") for key, title in _SINGLES.items()]
        width = max(len(row[0]) for row in rows)
        lines = [
            f"{ours['concepts']} concepts of up to {ours['categories']} categories, scored on "
            f"{self.labelled:,} labelled items. Discovered {len(ours['factors_discovered'])} of "
            f"{len(ours['factors'])} factors.",
            f"{'':{width}}   code  perfect",
        ]
        for title, score, ideal, note in rows:
            lines.append(f"{title:{width}} {_shown(score)}   {_shown(ideal)}  {note}".rstrip())
        return "\n".join(lines + [f"Left out {k}: {why}" for k, why in self.left_out.items()])


def evaluate(
    items: ItemTable,
    labels: ItemTable,
    *,
    images: ImageSet | None = None,
    baseline: ItemTable | None = None,
    factors: Sequence[str] = (),
    nominal: Sequence[str] = (),
    preferences: int = 20,
    seed: int = 0,
) -> Evaluation:
    """Concept accuracy, rule accuracy, and the other scores of docs/metrics.md.

    Args:
        items: The code.
        labels: The true factors of some or all of the items.
        images: The items' pictures, to tell how much of them the code keeps.
        baseline: The same items in a code learnt without supervision, for the cross-over.
        factors: The columns of `labels` to score. By default, all.
        nominal: Columns of numbers that are names, and must not be split at their median.
        preferences: How many simulated preferences give the rule accuracy; 0 for none.
        seed: Seeds the choice of items and the preferences.
    """
    for name in {*factors, *nominal} - labels.columns.keys():
        raise DvaeError(
            f"{labels.source}: no column {name!r}. Use any of {', '.join(labels.columns)}."
        )
    items, labels = _aligned(items, labels, seed)
    truth, left_out = _usable(table_labels(labels, nominal), factors, labels.source)
    perfect = ItemTable(
        items.ids,
        {n: tuple(None if k == UNKNOWN else f"v{k}" for k in t.classes) for n, t in truth.items()},
    )
    pixels, results = None if images is None else images.images[_rows(images, items)], []
    true_classes = {name: labels.classes for name, labels in truth.items()}
    supervised = [name for name in truth if name in items.columns]
    before = None if baseline is None else _columns(take_items(baseline, _rows(baseline, items)))
    if 0 < len(supervised) < len(truth) and baseline is None:
        left_out["cross-over"] = "it needs --baseline, a run on these images without supervision."
    for table in (items, perfect):
        scores = _code_scores(table, truth, pixels) | {"rule_accuracy": None}
        scores["factorisation"] = factorisation(_columns(table), true_classes, supervised, before)
        try:
            if preferences and scores["concepts"]:
                scores["rule_accuracy"] = rule_accuracy(table, truth, preferences, seed)
        except DvaeError as error:
            left_out["rule accuracy"] = str(error)
        results.append(scores)
    return Evaluation(results[0], results[1], len(items.ids), left_out)


def _aligned(items: ItemTable, labels: ItemTable, seed: int) -> tuple[ItemTable, ItemTable]:
    """The same labelled items from both, in a random order that neither file's order affects."""
    rows = [{item: row for row, item in enumerate(table.ids)} for table in (items, labels)]
    shared = sorted(rows[0].keys() & rows[1].keys())
    if len(shared) < MIN_LABELS:
        raise DvaeError(
            f"{labels.source}: only {len(shared)} of the items are labelled. Label {MIN_LABELS} "
            "or more."
        )
    order = np.random.default_rng(seed).permutation(len(shared))[: CHOOSE_ON + SCORE_ON]
    return (
        take_items(items, [rows[0][shared[i]] for i in order]),
        take_items(labels, [rows[1][shared[i]] for i in order]),
    )


def _rows(whole: ImageSet | ItemTable, items: ItemTable) -> list[int]:
    rows = {item: row for row, item in enumerate(whole.ids)}
    for item in items.ids:
        if item not in rows:
            among = whole.source if isinstance(whole, ItemTable) else "the images"
            raise DvaeError(f"{items.source}: {item!r} is not among {among}. Give its own.")
    return [rows[item] for item in items.ids]


def _usable(
    labels: Mapping[str, Labels], wanted: Sequence[str], source: str
) -> tuple[dict[str, Labels], dict[str, str]]:
    usable, left_out = {}, {}
    for name in wanted or labels:
        known = labels[name].classes[labels[name].classes != UNKNOWN]
        if len(known) < MIN_LABELS:
            left_out[name] = f"it has {len(known)} labels, and needs {MIN_LABELS}."
        elif len(np.unique(known)) < 2:
            left_out[name] = "all its labels are the same."
        elif len(np.unique(known)) > len(known) / 2:
            left_out[name] = "most of its labels occur only once."
        else:
            usable[name] = labels[name]
    if not usable:
        reasons = " ".join(f"{name}: {why}" for name, why in left_out.items())
        raise DvaeError(f"{source}: no factor can be scored. {reasons} Add labels.")
    return usable, left_out


def _code_scores(
    items: ItemTable, truth: Mapping[str, Labels], pixels: np.ndarray | None
) -> dict[str, Any]:
    names, code = _canonical_code(items)
    matches = {}
    for name, (classes, values) in truth.items():
        labelled = code[classes != UNKNOWN], classes[classes != UNKNOWN]
        match = best_match(*labelled)
        matches[name] = {
            **match._asdict(),
            "concept": None if match.concept is None else names[match.concept],
            "discovered": match.discovered,
            "linear_probe": probe_accuracy(*labelled),
            "read_as": "split at its median"
            if values == ("low", "high")
            else f"{len(values)} classes",
        }
    scores = {
        "concepts": len(names),
        "categories": int(code.max(initial=0)) + 1,
        "concept_accuracy": float(np.mean([match["accuracy"] for match in matches.values()])),
        "factors": matches,
        "factors_discovered": [name for name, match in matches.items() if match["discovered"]],
        "linear_probe": float(np.mean([match["linear_probe"] for match in matches.values()])),
        "bits": bits_an_item(code),
        "variance_kept": None if pixels is None else variance_kept(code, pixels),
    }
    if not names:
        return scores | {"infomec": None, "dci": None, "mig": 0.0}
    factors = np.stack([truth[name].classes for name in sorted(truth)], axis=1)
    information = disentanglement.normalised_information(code, factors)
    return scores | {
        "infomec": disentanglement.infomec(code, factors, information),
        "dci": disentanglement.dci(code, factors),
        "mig": disentanglement.mig(information),
    }


def _columns(items: ItemTable) -> dict[str, Classes]:
    """Ordered by content, so that no tie is broken by a name or a place."""
    columns = {
        name: np.unique(labels.classes, return_inverse=True)[1]
        for name, labels in table_labels(items).items()
    }
    return dict(sorted(columns.items(), key=lambda c: hashlib.sha256(c[1].tobytes()).digest()))


def _canonical_code(items: ItemTable) -> tuple[list[str], Classes]:
    """The columns that vary."""
    varied = {name: classes for name, classes in _columns(items).items() if classes.any()}
    return list(varied), np.array(list(varied.values()), np.int64).reshape(-1, len(items.ids)).T


def _shown(score: float | None) -> str:
    return "     -" if score is None else f"{score:6.{3 if score < 100 else 1}f}"
