"""A sweep's results: one row a run, one line a setting, and one plot."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from dvae.present.figures import save_figure
from dvae.present.markdown import spread
from dvae.sweeps.agreement import agreements
from dvae.sweeps.grid import failure
from dvae.sweeps.job import Job
from dvae.tables.write import write_table

_DIGITS = {"agreement": 1, "concept_accuracy": 3, "rule_accuracy": 3}
_PLOTTED = (
    "agreement",
    "concept_accuracy",
    "rule_accuracy",
    "concepts",
    "reconstruction",
    "kl",
    "log_likelihood",
)

Row = dict[str, float | None]


def measures(job: Job) -> Row:
    """A job's figures. Those that it does not have are None."""
    result = job.result() or {}
    scores, terms = result.get("scores") or {}, result.get("terms") or {}
    likelihood = result.get("likelihood") or {}
    return {
        "concept_accuracy": scores.get("concept_accuracy"),
        "rule_accuracy": (scores.get("rule_accuracy") or {}).get("median"),
        "concepts": result.get("concepts"),
        **{name: terms.get(name) for name in ("reconstruction", "kl")},
        **{name: likelihood.get(name) for name in ("log_likelihood", "elbo", "rate", "distortion")},
        "beta_used": result.get("beta"),
        "mig": scores.get("mig"),
        **(scores.get("infomec") or {}),
        **(scores.get("dci") or {}),
        "seconds": result.get("seconds"),
    }


def summarise(folder: Path, jobs: Sequence[Job]) -> tuple[str, Job | None]:
    """Writes `results.csv` and `results.png`, with the runs that other seeds agree with first.

    Returns:
        The table of settings as text, and the best run by agreement, if any has a second seed.
    """
    agreed = agreements(jobs)
    jobs = sorted(jobs, key=lambda job: -agreed.get(job.folder, -1))
    rows = [{"agreement": agreed.get(job.folder)} | measures(job) for job in jobs]
    options = sorted({name for job in jobs for name in job.options})
    figures = list(dict.fromkeys(k for row in rows for k, v in row.items() if v is not None))
    write_table(
        folder / "results.csv",
        ["run", *options, *figures, "error"],
        [
            [
                job.folder.name,
                *(job.options.get(name) for name in options),
                *(row.get(name) for name in figures),
                None if job.succeeded() else failure(job),
            ]
            for job, row in zip(jobs, rows, strict=True)
        ],
    )
    varied = [n for n in options if n != "seed" and len({j.options.get(n) for j in jobs}) > 1]
    settings: dict[str, list[Row]] = {}
    for job, row in zip(jobs, rows, strict=True):
        settings.setdefault(_label(job.options, varied), []).append(row)
    shown = [name for name in _PLOTTED if name in figures]
    _plot(folder / "results.png", settings, shown)
    table = [["setting", "runs", *shown]]
    for label, group in settings.items():
        cells = [spread(_values(group, n), _DIGITS.get(n, 0)) for n in shown]
        table.append([label, f"{len(_values(group, 'concepts'))}/{len(group)}", *cells])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    text = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
    if any((job.result() or {}).get("scored_on_told") for job in jobs):
        text += "\nSupervised runs were scored on their own images. --score_data gives fair scores."
    return text, jobs[0] if agreed else None


def _label(options: dict[str, Any], varied: Sequence[str]) -> str:
    return " ".join(f"{name}={options[name]}" for name in varied if name in options) or "all"


def _values(rows: Sequence[Row], name: str) -> list[float]:
    return [value for row in rows if (value := row.get(name)) is not None]


def _plot(path: Path, settings: dict[str, list[Row]], names: Sequence[str]) -> None:
    size = (3 + 2.2 * len(names), min(1.2 + 0.3 * len(settings), 100))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(names) or 1, sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=False):
        for place, group in enumerate(settings.values()):
            if values := _values(group, name):
                axes.plot(values, [place] * len(values), "o", color="C0", alpha=0.5)
                axes.plot(statistics.median(values), place, "|", color="black", markersize=14)
        axes.set_title(name.replace("_", " "), fontsize=10)
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_yticks(range(len(settings)), list(settings), parse_math=False)
    panels[0].set_ylim(len(settings) - 0.5, -0.5)
    figure.supxlabel("A dot is one run; a bar is the median.", fontsize=9)
    save_figure(figure, path)
