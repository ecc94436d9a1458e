import io
import os
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

from dvae.data import limits
from dvae.data.image_set import Preparation
from dvae.data.load import canonical_source, load_images
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.read import read_labels

SMALL = Preparation(size=32)
PICTURES = np.random.default_rng(0).integers(0, 256, (5, 32, 32, 3), np.uint8)


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def pack(path, files):
    """Saves `files` as a folder, or as the archive that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif path.suffix:
        with tarfile.open(path, "w:" + path.suffix[1:].removeprefix("tar")) as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    else:
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    return str(path)


def test_every_container_gives_the_same_set(tmp_path):
    grey = PICTURES[2, ..., 0]
    files = {
        "z/e\u0301 1.PNG": encoded(PICTURES[0]),
        "a/b/猫.png": encoded(PICTURES[1]),
        "a/no_extension": encoded(grey),
        "__MACOSX/a/._x.png": b"litter",
        "a/.DS_Store": b"litter",
        "README": b"words",
        "notes.txt": b"words",
    }
    names = ["my folder", "s.zip", "s.tar", "s.tar.gz", "s.tar.xz"]
    sets = [load_images(pack(tmp_path / name, files), SMALL) for name in names]
    for found in sets:
        assert found.ids == ("a/b/猫.png", "a/no_extension", "z/é 1.PNG")
        np.testing.assert_array_equal(
            found.images, [PICTURES[1], np.dstack([grey] * 3), PICTURES[0]]
        )
        assert not found.skipped
    assert len({found.fingerprint for found in sets}) == 1


@pytest.mark.parametrize("name", ["folder", "s.zip", "s.tar"])
def test_broken_images_are_skipped_counted_and_named_every_time(tmp_path, caplog, name):
    photo = encoded(np.tile(PICTURES[0], (4, 4, 1)), "JPEG")
    files = {f"{i}.jpg": photo for i in range(28)}
    files |= {"half.jpg": photo[: len(photo) // 2], "empty.jpg": b"", "phone.HEIC": b"ftypheic"}
    source = pack(tmp_path / name, files)
    for _ in range(2):
        caplog.clear()
        found = load_images(source, SMALL)
        assert len(found.ids) == len(found.images) == 28
        assert [name for name, _ in found.skipped] == ["empty.jpg", "half.jpg", "phone.HEIC"]
        assert "skipped 'half.jpg'" in caplog.text
        assert "skipped 3 of 31" in caplog.text


@pytest.mark.parametrize("size", [32, 64, 128])
def test_mixed_sizes(tmp_path, size):
    shapes = [(28, 28), (218, 178), (40, 500)]
    files = {
        f"{i}.png": encoded(np.full(shape, 50 * i, np.uint8)) for i, shape in enumerate(shapes)
    }
    images = load_images(pack(tmp_path / "f", files), Preparation(size)).images
    assert images.shape == (3, size, size, 1)
    assert [np.unique(image).tolist() for image in images] == [[0], [50], [100]]


def test_other_sizes_are_refused():
    with pytest.raises(DvaeError, match="multiple of 16"):
        Preparation(100).check_trainable()


def test_new_images_take_the_colour_of_the_run(tmp_path):
    red = pack(tmp_path / "red", {"a.png": encoded(np.full((9, 9, 3), (255, 0, 0), np.uint8))})
    grey = pack(tmp_path / "grey", {"a.png": encoded(np.full((9, 9), 7, np.uint8))})
    assert load_images(red, Preparation(32, "grey")).images[0, 0, 0].tolist() == [76]
    assert load_images(grey, Preparation(32, "rgb")).images[0, 0, 0].tolist() == [7, 7, 7]
    resolved = load_images(grey, Preparation(32, "grey"))
    assert resolved.fingerprint == load_images(grey, SMALL).fingerprint


def test_links_pipes_and_undecodable_names(tmp_path):
    elsewhere = pack(tmp_path / "elsewhere", {"a.png": encoded(PICTURES[0])})
    root = tmp_path / "root"
    pack(root, {os.fsdecode(b"caf\xe9.png"): encoded(PICTURES[1])})
    (root / "linked").symlink_to(elsewhere)
    (root / "circle").symlink_to(root)
    (root / "gone.png").symlink_to(tmp_path / "nothing")
    os.mkfifo(root / "pipe.png")
    found = load_images(str(root), SMALL)
    assert found.ids == ("caf\\xe9.png", "linked/a.png")
    assert [name for name, _ in found.skipped] == ["gone.png", "pipe.png"]


@pytest.mark.parametrize("name", ["s.zip", "s.tar"])
def test_no_member_is_ever_written_out(tmp_path, name):
    files = {"../up.png": encoded(PICTURES[0]), f"{tmp_path}/absolute.png": encoded(PICTURES[1])}
    assert len(load_images(pack(tmp_path / "in" / name, files), SMALL).ids) == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["in", name]


@pytest.mark.parametrize(
    ("name", "length"), [("s.zip", 9000), ("s.tar.gz", 9000), ("s.tar", 9000), ("s.tar", 8192)]
)
def test_an_archive_cut_short_is_refused(tmp_path, name, length):
    source = pack(tmp_path / name, {f"{i}.png": encoded(p) for i, p in enumerate(PICTURES)})
    os.truncate(source, length)
    with pytest.raises(DvaeError, match="damaged or cut short"):
        load_images(source, SMALL)


@pytest.mark.parametrize(
    ("name", "limit", "message"),
    [
        ("folder", "MAX_FILES", "more than 1 files"),
        ("s.zip", "MAX_FILES", "more than 1 files"),
        ("s.tar", "MAX_FILES", "more than 1 files"),
        ("folder", "MAX_DEPTH", "nested over 1 deep"),
        ("s.zip", "MAX_UNPACKED_BYTES", "unpacks to more"),
        ("s.tar.gz", "MAX_UNPACKED_BYTES", "unpacks to more"),
        ("folder", "MAX_PIXELS", "more than 1 pixels"),
        ("s.zip", "MAX_FILE_BYTES", "larger than"),
    ],
)
def test_limits(tmp_path, monkeypatch, caplog, name, limit, message):
    monkeypatch.setattr(limits, limit, 1)
    source = pack(tmp_path / name, {f"a/b/{i}.png": encoded(PICTURES[i]) for i in range(2)})
    with pytest.raises(DvaeError) as error:
        load_images(source, SMALL)
    assert message in str(error.value) + caplog.text


def test_sources_that_hold_no_images(tmp_path):
    for source, message in [
        (str(tmp_path / "absent"), "No such file"),
        ("", "empty"),
        (pack(tmp_path / "a", {"a.txt": b"x"}), "no usable image.*1 .txt"),
        (str(tmp_path / "a" / "a.txt"), "not a kind of file"),
        (pack(tmp_path / "b", {"inner.zip": b"x"}), "inner.zip"),
    ]:
        with pytest.raises(DvaeError, match=message):
            load_images(source, SMALL)


def test_canonical_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.npz").touch()
    assert canonical_source("a.npz#x") == canonical_source("~/a.npz#x") == f"{tmp_path}/a.npz#x"
    assert canonical_source("tfds:mnist#test") == "tfds:mnist#test"


ARRAYS = {
    "uint8": PICTURES,
    "0 to 1": PICTURES / 255,
    "0 to 255": PICTURES.astype(np.float32),
    "-1 to 1": PICTURES / 127.5 - 1,
    "int64": PICTURES.astype(np.int64),
    "uint16": PICTURES.astype(">u2") * 257,
    "channels first": PICTURES.transpose(0, 3, 1, 2),
    "fortran": np.asfortranarray(PICTURES),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_of_any_range_and_layout(tmp_path, name):
    np.save(tmp_path / "a.npy", ARRAYS[name])
    found = load_images(str(tmp_path / "a.npy"), SMALL)
    np.testing.assert_array_equal(found.images, PICTURES)
    assert found.ids == ("0", "1", "2", "3", "4")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.where(np.arange(5)[:, None, None, None] == 3, np.nan, PICTURES), "image 3 holds NaN"),
        (PICTURES / 51 - 2, "span -2 to 3"),
        (PICTURES[0], "not clearly a stack"),
        (PICTURES.reshape(5, -1), "not clearly a stack"),
        (PICTURES[:0], "not clearly a stack"),
        (np.array([{}], object), "never unpickles"),
    ],
)
def test_doubtful_arrays_are_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(DvaeError, match=message):
        load_images(str(tmp_path / "a.npy"), SMALL)


def test_npz_with_binary_images_labels_and_pickled_notes(tmp_path):
    shapes = (PICTURES[..., 0] > 99).astype(np.uint8)
    np.savez_compressed(tmp_path / "a.npz", imgs=shapes, y=[3, 1, 4, 1, 5], notes=np.array({}))
    found = load_images(str(tmp_path / "a.npz"), SMALL)
    np.testing.assert_array_equal(found.images[..., 0], shapes * 255)
    assert found.factors.columns == {"y": ("3", "1", "4", "1", "5")}


def test_one_of_several_arrays_must_be_named(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=PICTURES[:3], x_test=PICTURES[3:])
    with pytest.raises(DvaeError, match="'x_train', 'x_test'"):
        load_images(str(tmp_path / "a.npz"), SMALL)
    np.testing.assert_array_equal(
        load_images(f"{tmp_path}/a.npz#x_test", SMALL).images, PICTURES[3:]
    )


FACES = {f"img_align_celeba/00000{i}.jpg": encoded(PICTURES[i], "JPEG") for i in (1, 2)}
TEXT_FORM = (
    b"202599\r\n5_o_Clock_Shadow Bald \r\n"
    b"000001.jpg -1  1\r\n000002.jpg 1 -1\r\n000003.jpg 1  1\r\n"
)
KAGGLE_FORM = b"image_id,5_o_Clock_Shadow,Bald\n000001.jpg,-1,1\n000002.jpg,1,-1\n"


@pytest.mark.parametrize("layout", ["authors", "torchvision", "kaggle", "kaggle saved again"])
def test_celeba_layouts(tmp_path, layout):
    if layout == "authors":
        pack(tmp_path / "Img" / "img_align_celeba.zip", FACES)
        source = pack(tmp_path, {"Anno/list_attr_celeba.txt": TEXT_FORM})
    elif layout == "torchvision":
        source = pack(tmp_path, {**FACES, "list_attr_celeba.txt": TEXT_FORM}) + "/img_align_celeba"
    else:
        form = KAGGLE_FORM if layout == "kaggle" else KAGGLE_FORM.removeprefix(b"image_id")
        source = pack(tmp_path / "archive.zip", {**FACES, "list_attr_celeba.csv": form})
    found = load_images(source, SMALL)
    columns = {"5_o_Clock_Shadow": ("-1", "1"), "Bald": ("1", "-1")}
    assert found.factors == ItemTable(found.ids, columns)


def test_aubry_chairs(tmp_path):
    files = {
        "rendered_chairs/1a2b/renders/image_052_p030_t232_r096.png": encoded(PICTURES[0]),
        "rendered_chairs/b663/renders/image_000_p020_t000_r096.png": encoded(PICTURES[1]),
        "rendered_chairs/all_chair_names.mat": b"MATLAB",
    }
    found = load_images(pack(tmp_path / "rendered_chairs.tar", files), SMALL)
    columns = {"chair": ("1a2b", "b663"), "elevation": ("30", "20"), "azimuth": ("232", "0")}
    assert found.factors == ItemTable(found.ids, columns)
    assert not found.skipped


def test_real_cmu_faces(shared_data):
    folder = shared_data("cmu_faces")
    found = load_images(str(folder / "faces_2.tar.gz"), Preparation())
    assert found.images.shape == (624, 64, 64, 1)
    assert np.median(found.images.max(axis=(1, 2, 3))) > 240  # Each file states its own white.
    assert set(read_labels(folder / "factors_2.csv", ItemTable(found.ids, {})).ids) == set(
        found.ids
    )
