"""The field's benchmarks, photographs from telephones, and images that a notebook holds."""

import io
import itertools
import shutil

import h5py
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import dvae
from dvae.data import benchmarks, pixels, store
from dvae.data.image_set import Preparation
from dvae.data.in_memory import as_source
from dvae.data.load import load_images
from dvae.errors import DvaeError

SMALL = Preparation(size=32)
GRID = np.array(list(itertools.product(range(3), *[range(2)] * 5)) * 4)
SHAPES3D = ["floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation"]
DSPRITES = ["shape", "scale", "orientation", "x_position", "y_position"]


def load(source):
    return load_images(as_source(source), SMALL)


def assert_perfect(source, names):
    """A code that is the factors themselves gets the best scores."""
    factors = load(source).factors
    assert sorted(factors.columns) == sorted(names)
    scores = dvae.evaluate(factors, factors, preferences=0).to_json()
    assert scores["concept_accuracy"] == 1
    assert min(scores["mig"], scores["infomec"]["modularity"]) > 0.95
    return factors.columns


def test_dsprites(tmp_path):
    classes = np.column_stack([0 * GRID[:, 0], GRID[:, :5]])
    images = np.zeros((len(GRID), 64, 64), np.uint8)
    images[:, :32] = 1
    metadata = np.array({b"title": b"dSprites dataset"})
    path = tmp_path / "dsprites.npz"
    np.savez_compressed(
        path,
        metadata=metadata,
        imgs=images,
        latents_classes=classes,
        latents_values=1 + classes / 2,
    )
    assert assert_perfect(path, DSPRITES)["shape"][:96:32] == ("square", "ellipse", "heart")
    assert load(path).images.max() == 255


def test_shapes3d(tmp_path):
    with h5py.File(tmp_path / "3dshapes.h5", "w") as file:
        images = np.arange(len(GRID)).astype(np.uint8).repeat(64 * 64 * 3).reshape(-1, 64, 64, 3)
        file.create_dataset("images", data=images, chunks=(100, 32, 32, 1), compression="gzip")
        file["labels"] = GRID * 0.1
    assert assert_perfect(tmp_path / "3dshapes.h5", SHAPES3D)["floor_hue"][64] == "0.2"
    assert (load(tmp_path / "3dshapes.h5").images[:, 0, 0, 0] == images[:, 0, 0, 0]).all()
    (tmp_path / "cut.h5").write_bytes((tmp_path / "3dshapes.h5").read_bytes()[:3000])
    with pytest.raises(DvaeError, match="damaged or cut short"):
        load(tmp_path / "cut.h5")


def test_mpi3d(tmp_path, monkeypatch):
    factors = benchmarks.named_factors("images", (460_800, 64, 64, 3), {}, hdf5=False)
    strides = (115_200, 28_800, 14_400, 4_800, 1_600, 40, 1)  # As its authors give them.
    assert (np.dot(strides, list(factors.values())) == np.arange(460_800)).all()
    monkeypatch.setattr(benchmarks, "MPI3D_GRIDS", [(2, 2, 2, 3, 3, 2, 3)])
    np.savez(tmp_path / "mpi3d_toy.npz", images=np.full((432, 64, 64, 3), 9, np.uint8))
    assert_perfect(tmp_path / "mpi3d_toy.npz", factors)


@pytest.mark.parametrize("name", ["dsprites", "shapes3d", "celeb_a"])
def test_the_features_that_tfds_declares(tmp_path, monkeypatch, name):
    pytest.importorskip("array_record")
    import tensorflow_datasets as tfds

    monkeypatch.setattr(tfds.core.DatasetInfo, "initialize_from_bucket", lambda _: None)  # Offline.
    builder = tfds.builder_cls(name)
    features = builder(data_dir=tmp_path / "unused").info.features
    file = io.BytesIO()
    height, width, channels = features["image"].shape
    Image.new("RGB" if channels == 3 else "L", (width, height)).save(
        file, "JPEG" if name == "celeb_a" else "PNG"
    )
    label = f"small_{name}"
    factors = {"dsprites": DSPRITES, "shapes3d": SHAPES3D}.get(name)

    class Small(tfds.core.GeneratorBasedBuilder):
        name = label
        VERSION = tfds.core.Version("1.0.0")
        code_path = tfds.core.Path(__file__)

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, _):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for index, row in enumerate(GRID.tolist() if factors else [None]):
                if factors:
                    named = itertools.product(("label", "value"), zip(factors, row, strict=False))
                    example = {f"{kind}_{factor}": value for kind, (factor, value) in named}
                else:
                    example = {
                        k: dict.fromkeys(features[k].keys(), 1) for k in features if k != "image"
                    }
                yield index, {"image": io.BytesIO(file.getvalue()), **example}

    config = tfds.download.DownloadConfig(try_download_gcs=False)
    Small(data_dir=tmp_path / "set", file_format="array_record").download_and_prepare(
        download_config=config
    )
    if factors:
        assert_perfect(tmp_path / "set", [f"label_{factor}" for factor in factors])
    else:
        columns = load(tmp_path / "set").factors.columns
        assert [column.partition("/")[0] for column in columns] == ["attributes"] * 40


def test_heic_needs_its_extra_and_is_read_once_it_is_there(tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.new("RGB", (64, 64), (200, 0, 0))).save(tmp_path / "IMG_1.HEIC")
    with monkeypatch.context() as patch:
        for module in (pixels, store):
            patch.setattr(module, "reads_heic", lambda: False)
        with pytest.raises(DvaeError, match=r"HEIC.*dvae\[heic\]"):
            load(tmp_path)
    np.testing.assert_allclose(load(tmp_path).images[0, 0, 0], (200, 0, 0), atol=8)


def test_recycle_folders_are_left_out_with_a_note(tmp_path, caplog):
    caplog.set_level("INFO", "dvae")
    for name in ("kept", "#recycle", "$RECYCLE.BIN"):
        (tmp_path / "set" / name).mkdir(parents=True)
        Image.new("L", (8, 8)).save(tmp_path / "set" / name / "a.png")
    for source in (
        tmp_path / "set",
        shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set"),
    ):
        caplog.clear()
        assert load(source).ids == ("kept/a.png",)
        assert "recycle folder" in caplog.text


def test_images_in_memory_give_one_set_in_any_form(tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (12, 1, 1, 3), np.uint8)
    images = np.tile(colours, (1, 32, 32, 1))
    ragged = [np.tile(colour, (8 + i, 9, 1)) / 255 for i, colour in enumerate(colours)]
    forms = [images / 255, images / 127.5 - 1, images.transpose(0, 3, 1, 2), list(images), ragged]
    for form in (*forms, [Image.fromarray(image) for image in images]):
        assert load(form).fingerprint == load(images).fingerprint
    assert load(images).ids == tuple(map(str, range(12)))
    assert (
        as_source(images, tmp_path)
        == as_source(images / 255, tmp_path)
        != as_source(images[1:], tmp_path)
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.full((2, 8, 8), 3.5), "span 3.5 to 3.5"),
        (np.full((2, 8, 8), np.nan), "NaN"),
        (np.zeros((8, 8, 3)), "not clearly a stack"),
        (["a.png"], "hold str"),
        ([], "an empty list"),
        ({"a": 1}, "dict"),
        ("gs://bucket/images", "only local paths"),
    ],
)
def test_what_is_not_clearly_images_is_refused(data, message):
    with pytest.raises(DvaeError, match=message):
        load(data)
