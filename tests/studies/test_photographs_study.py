import zipfile

import numpy as np
import pytest
from PIL import Image

from dvae.errors import DvaeError
from dvae.tables.write import write_table
from experiments.studies.photographs.catalogues import Catalogue, accuracy_rows
from experiments.studies.photographs.redrawing import closest_class


@pytest.fixture
def catalogue(tmp_path):
    """Bars that lie or stand, in black or red. The table's order is not the archive's."""
    random, rows = np.random.default_rng(0), []
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for k, (stands, red) in enumerate(random.integers(2, size=(200, 2)).tolist()):
            image = np.full((16, 16, 3), 255, np.uint8)
            image[6:10, 2:14] = 200 * red, 0, 0
            with archive.open(f"{k}.png", "w") as file:
                Image.fromarray(np.rot90(image, stands)).save(file, "PNG")
            rows.append((f"{k}.png", ("flat", "boot")[stands], ("black", "red")[red]))
    write_table(tmp_path / "factors.csv", ["id", "type", "colour"], rows[::-1])
    return Catalogue(tmp_path, tmp_path / "runs")


def test_plain_factors_are_found_and_scored(catalogue):
    ((*_, rule, black_box, _),) = accuracy_rows(catalogue, ["pca"], [0])
    assert min(float(rule), float(black_box)) > 0.9
    encoded = catalogue.run("pca", 0)
    stands = catalogue.factors(encoded)["type"].classes == 0
    first = encoded.classes(encoded.concepts.shown[0]) == 1
    assert abs(np.corrcoef(first, stands)[0, 1]) > 0.99
    assert closest_class(encoded, first) == (encoded.concepts.shown[0], 1)


def test_a_missing_catalogue_is_named(tmp_path):
    with pytest.raises(DvaeError, match=r"lacks images\.zip"):
        Catalogue(tmp_path, tmp_path)
