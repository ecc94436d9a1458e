import numpy as np
import pytest
from PIL import Image

from dvae.errors import DvaeError
from experiments.studies.survey.study import tables
from experiments.studies.survey.toys import extent, places_found


def test_the_study_draws_a_figure_and_tells_pca_from_ica(tmp_path):
    _, table = tables(tmp_path / "runs", tmp_path, ["rectangles"], 1)
    shares = {row.split("`")[1]: float(row.split()[-2]) for row in table.splitlines()[2:]}
    assert shares["pca"] < shares["ica"] == 1
    assert np.asarray(Image.open(tmp_path / "survey_rectangles.png").convert("L")).std() > 30
    with pytest.raises(DvaeError, match="--parts=faces is not known"):
        next(tables(tmp_path, tmp_path, ["faces"], 1))


def test_the_measures_give_noise_and_a_stripe_what_they_deserve():
    noise = np.random.default_rng(0).standard_normal((3, 16, 32, 32))
    assert places_found(noise) == {"cross": 0, "diagonal": 0, "square": 0}
    stripe = np.full((10, 10), 5.0)
    stripe[0], stripe[1] = 4, 6
    assert extent(stripe) == 0.18
