import numpy as np

from dvae.data.toys.grids import enlarged, rectangles

PARTS = np.array(
    [enlarged(view, 32).ravel() for side in rectangles().views.values() for view in side.values()]
)


def swap_error(run, latents, expected, among=slice(None)):
    """Takes some latents from the image before. Gives the error, against changing nothing."""
    values = run.seen.code.values[among].copy()
    values[:, latents] = np.roll(values[:, latents], 1, axis=0)
    pictures = 0.5 + expected.reshape(len(values), -1) @ run.patterns
    errors = [
        np.mean((drawn - pictures) ** 2) for drawn in (run.decode(values), run.pictures[among])
    ]
    return errors[0] / errors[1]


def test_a_bilinear_model_draws_one_images_content_in_anothers_style(case):
    run = case("bilinear")
    assert swap_error(run, [3, 4], run.causes[..., None] * np.roll(run.style, 1, axis=0)) < 0.2


def test_a_sparse_bilinear_model_also_unmixes_the_content(case):
    run = case("bilinear sparse")
    latents, sizes = run.match()
    assert sorted(latents) == [0, 1, 2]
    assert sizes.min() > 0.95


def test_a_trilinear_model_gates_blocks_and_keeps_a_style_within_its_block(case):
    run = case("trilinear")
    gates, sizes = run.match()
    assert sorted(gates) == [0, 7]
    assert sizes.min() > 0.95
    # A block that is off has no style to give, so only images that show the first one are used.
    shown = run.causes[:, 0] > 0
    rows, columns = run.rows[shown], run.columns[shown]
    columns[:, 0] = np.roll(columns[:, 0], 1, axis=0)
    expected = rows[..., None] * columns[:, :, None]
    assert swap_error(run, gates[0] + np.arange(4, 7), expected, shown) < 0.35


def test_nmf_finds_the_six_rectangles_as_parts(case):
    ink = -case("nmf").params["patterns"]
    assert ink.min() >= 0
    assert np.corrcoef(PARTS, ink)[:6, 6:].max(1).min() > 0.95


def test_each_multiple_cause_quantiser_owns_one_side_and_tells_its_height(case):
    run = case("mcvq")
    gates, sides = run.params["gates"] > 0, PARTS.reshape(2, 3, -1).any(1)
    order = (gates.astype(int) @ sides.T).argmax(0)
    assert np.array_equal(gates[order], sides)
    for classes, heights in zip(run.seen.code.classes.T[order], run.causes.T, strict=True):
        assert len(set(zip(classes, heights, strict=True))) == len(set(classes)) == 3
    assert np.array_equal(run.decode(run.seen.code.values), run.pictures)


def test_recursive_ica_finds_scales_that_no_linear_filter_can(case):
    run = case("recursive_ica")
    assert run.match()[1].min() > 0.8
    sources = (run.pictures - 0.5) @ run.patterns.T
    assert run.match(sources @ np.linalg.lstsq(sources, run.causes)[0])[1].max() < 0.2
