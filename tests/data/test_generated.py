import numpy as np
import pytest
from scipy import stats

from dvae.data.chairs import Chair, render
from dvae.data.generated import draw_again, generated_images
from dvae.data.image_set import Preparation
from dvae.errors import DvaeError

PLAIN = Chair(back_height=0.5, width=0.5, leg_style=0, azimuth=0.5, armrests=0, hue=0.5)


def chairs(options, **preparation):
    return generated_images(f"chairs:{options}", Preparation(**{"size": 32} | preparation))


def extent(chair):
    """The height and width of the chair's outline, in pixels."""
    return np.ptp(np.nonzero(render(chair).min(-1) < 200), axis=1) + 1


def test_the_drawing_is_the_one_that_published_figures_used():
    images = chairs("count=8", size=64).images
    means = [208.4, 206.6, 205.67, 217.94, 215.3, 215.41, 198.57, 221.06]
    np.testing.assert_allclose(images.mean((1, 2, 3)), means, atol=0.1)


def test_each_factor_changes_what_it_names():
    height, width = extent(PLAIN)
    assert tuple(extent(PLAIN._replace(back_height=1)) > [height + 5, width]) == (True, False)
    assert tuple(extent(PLAIN._replace(width=1)) > [height, width + 5]) == (False, True)
    backs = [render(PLAIN._replace(hue=hue))[20, 32].argmax() for hue in (0, 0.5, 1)]
    assert backs == [0, 1, 2]
    rows = np.nonzero(render(PLAIN) != render(PLAIN._replace(leg_style=1)))[0]
    assert rows.min() > 36
    rows = np.nonzero(render(PLAIN) != render(PLAIN._replace(armrests=1)))[0]
    assert 20 < rows.min() < rows.max() < 40
    left, right = (render(PLAIN._replace(azimuth=a)).min(-1) < 200 for a in (0.1, 0.9))
    assert np.mean(left != right[:, ::-1]) < np.mean(left != right) / 3


def test_houses_are_drawn_from_their_factors():
    def house(options):
        fixed = "count=1,position=.5,size=.5,roof=flat,daylight=.5,window=none,paint=.5"
        return generated_images(f"houses:{fixed},{options}", Preparation(32))

    plain = house("").images[0].astype(int)
    rows, columns, _ = np.nonzero(house("window=one").images[0] != plain)
    assert (np.ptp(rows) < 6, columns.min() > 16) == (True, True)
    assert house("daylight=1").images[0, 0].mean() > plain[0].mean() + 30
    gabled = house("roof=gable")
    assert np.nonzero(gabled.images[0] != plain)[0].max() < 17
    np.testing.assert_array_equal(draw_again("houses", gabled.factors, 0, 32), gabled.images[0])


def test_a_longer_set_begins_with_the_shorter_and_seeds_differ():
    short, long, other = chairs("count=5"), chairs("count=9"), chairs("count=5,seed=1")
    np.testing.assert_array_equal(short.images, long.images[:5])
    assert len({short.fingerprint, long.fingerprint, other.fingerprint}) == 3
    assert chairs("count=5", colour="grey").images.shape == (5, 32, 32, 1)


def test_factors_are_uniform_and_can_be_set_or_correlated():
    factors = chairs("count=600,leg_style=wheels,width+hue=0.8").factors.columns
    width, hue, azimuth = (np.array(factors[k], float) for k in ("width", "hue", "azimuth"))
    assert set(factors["leg_style"]) == {"wheels"}
    assert stats.kstest(hue, "uniform").pvalue > 0.01
    assert np.corrcoef(width, hue)[0, 1] == pytest.approx(0.79, abs=0.05)
    assert abs(np.corrcoef(width, azimuth)[0, 1]) < 0.12


@pytest.mark.parametrize("option", ["count=0", "count=1e9", "width=2", "legs=3", "hue+hue=0.5"])
def test_a_bad_option_is_named(option):
    with pytest.raises(DvaeError, match="cannot use") as error:
        chairs(option)
    assert option in str(error.value)


def test_impossible_correlations_are_refused():
    with pytest.raises(DvaeError, match="cannot all hold"):
        chairs("width+hue=0.9,width+azimuth=0.9,hue+azimuth=-0.9")


def test_several_processes_draw_the_same_images_as_one(tmp_path, monkeypatch):
    def drawn(cache):
        monkeypatch.setenv("DVAE_CACHE", str(tmp_path / cache))
        return generated_images("chairs:count=260", Preparation(16, "grey")).images

    alone = drawn("one")
    monkeypatch.setattr("dvae.data.generated._WORTH_PROCESSES", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    np.testing.assert_array_equal(drawn("two"), alone)
