import io
import os

import numpy as np
import pytest
from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError

SMALL = Preparation(size=32)


def test_a_set_built_by_tfds_as_array_record(tmp_path, monkeypatch):
    pytest.importorskip("array_record")
    import tensorflow_datasets as tfds

    class Shades(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")
        code_path = tfds.core.Path(__file__)

        def _info(self):
            features = {
                "picture": tfds.features.Image(shape=(None, None, 3)),
                "label": tfds.features.ClassLabel(names=["dark", "light"]),
                "facts": {"red": np.int64},
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, _):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for red in (10, 20, 200):
                file = io.BytesIO()
                Image.new("RGB", (red, 20), (red, 0, 0)).save(file, "PNG")
                file.seek(0)
                yield red, {"picture": file, "label": int(red > 99), "facts": {"red": red}}

    config = tfds.download.DownloadConfig(try_download_gcs=False)
    Shades(data_dir=tmp_path, file_format="array_record").download_and_prepare(
        download_config=config
    )
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    found = load_images("tfds:shades", SMALL)
    columns = found.factors.columns
    rows = zip(
        found.images[:, 0, 0, 0].tolist(), columns["facts/red"], columns["label"], strict=True
    )
    assert sorted(rows) == [(10, "10", "dark"), (20, "20", "dark"), (200, "200", "light")]
    assert load_images(str(tmp_path), SMALL).fingerprint == found.fingerprint


def test_a_set_that_is_not_prepared(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    with pytest.raises(DvaeError, match="tfds build celeb_a"):
        load_images("tfds:celeb_a", SMALL)


def test_real_mnist_as_tfrecord(shared_data, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(shared_data("tfds_mnist")))
    found = load_images("tfds:mnist", SMALL)
    assert found.images.shape == (10_000, 32, 32, 1)
    labels = np.array(found.factors.columns["label"])
    assert (labels == "1").sum() == 1135
    assert found.images[labels == "1"].mean() < 0.6 * found.images[labels == "0"].mean()
    with pytest.raises(DvaeError, match=r"'train' lacks mnist-train.tfrecord-00000.*#test"):
        load_images("tfds:mnist#train", SMALL)


def test_a_shard_cut_short(shared_data, tmp_path):
    for file in (shared_data("tfds_mnist") / "mnist" / "3.0.1").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    os.truncate(next(tmp_path.glob("*.tfrecord-*")), 5000)
    with pytest.raises(DvaeError, match="whole records, not 10,000"):
        load_images(str(tmp_path), SMALL)
