"""A new kind of outcome needs one class, and nothing else changes."""

import numpy as np

import dvae
from dvae.files import write_json
from dvae.present.write import report_from_files
from dvae.tables.judgements import Judgements
from dvae.targets.likelihoods import Scores
from dvae.targets.target import Nouns, Target
from experiments.studies.planted_sums import as_table


class Visits(Target):
    """Poisson counts, made normal by Anscombe's transform."""

    nouns = Nouns("counts", "Visited more")

    def responses(self, judgements):
        return 2 * np.sqrt(judgements.outcomes + 3 / 8)

    def likelihood(self, judgements):
        items = judgements.shown[0]
        return Scores(items, judgements.responses, np.ones(len(items), np.float32))


def test_a_new_target_reaches_the_report(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(150, 6))
    items, visits = as_table(values), random.poisson(np.exp(2 + 0.6 * values[:, 3]))
    result = dvae.learn_preferences(items, Judgements.of(items, Visits(), [items.ids], visits))
    assert (result.rules.english(), result.verdict) == (["Prefer higher x3."], "clear")
    assert str(result).startswith("There is a clear pattern in 150 counts of 150 items.")
    assert result.cv.hold_out == "items"

    write_json(tmp_path / "rules.json", result.to_json())
    page = report_from_files(tmp_path / "report.html", figures=tmp_path / "rules.json").read_text()
    assert "These counts favour higher x3" in page
    assert "Visited more" in page
