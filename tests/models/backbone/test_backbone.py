import pickle

import numpy as np
import pytest

import dvae
from dvae.errors import DvaeError
from dvae.models.backbone import model
from dvae.models.backbone.embeddings import read_embeddings

DATA, NEW = "houses:count=200", "houses:count=30,seed=5"
OPTIONS = {"model": "backbone", "data": DATA, "image_size": 32}
MIXING = np.random.default_rng(0).normal(size=(3, 20))


def embedded(path, count, seed):
    """Three hidden two-valued factors, mixed into 20 numbers."""
    random = np.random.default_rng(seed)
    hidden = random.random((count, 3)) < [0.5, 0.4, 0.1]
    np.save(path, hidden @ MIXING + random.normal(0, 0.05, (count, 20)))
    return hidden


def test_own_embeddings_give_concepts_for_old_and_new_images(tmp_path):
    hidden, run = embedded(tmp_path / "old.npy", 200, 1), tmp_path / "run"
    dvae.train(run, embeddings=tmp_path / "old.npy", latents=3, **OPTIONS)
    (tmp_path / "old.npy").unlink()
    encoded = dvae.encode(run)
    signs = np.corrcoef(encoded.code.classes[:, :3].T, hidden.T)[:3, 3:]
    np.testing.assert_allclose(np.abs(signs).max(0), 1)
    page = dvae.write_report(tmp_path / "report.html", encoded=encoded).read_text()
    assert "real examples alone" in page

    with pytest.raises(DvaeError, match="--embeddings=FILE"):
        dvae.encode(run, NEW)
    fresh = embedded(tmp_path / "new.npy", 30, 2)
    dvae.encode(run, NEW, embeddings=tmp_path / "new.npy")
    classes = dvae.encode(run, NEW).code.classes[:, :3]
    np.testing.assert_allclose(np.sum(np.corrcoef(classes.T, fresh.T)[:3, 3:] * signs.round()), 3)
    embedded(tmp_path / "new.npy", 30, 3)
    with pytest.raises(DvaeError, match="another vector for image"):
        dvae.encode(run, NEW, embeddings=tmp_path / "new.npy")


def test_every_form_of_embeddings_gives_the_same_vectors(tmp_path):
    ids, vectors = ["a/1.png", "a/2.png"], np.array([[1.5, 2], [3, -4]])
    np.save(tmp_path / "e.npy", vectors)
    np.savez(tmp_path / "e.npz", ids=["x", "a/2.png", "a/1.png"], z=[[0, 0], *vectors[::-1]])
    (tmp_path / "e.csv").write_text("\ufeffID;v10;v2\r\na\\2.png;-4;3\r\na\\1.png;2;1,5\r\n")
    for name in ("e.npy", "e.npz", "e.csv"):
        np.testing.assert_array_equal(read_embeddings(tmp_path / name, ids), vectors)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("e.npy", lambda p: np.save(p, np.ones((3, 2))), "3 vectors for 2 images"),
        ("e.npy", lambda p: np.save(p, np.ones(2)), "of shape"),
        ("e.npy", lambda p: np.save(p, [[1, 2], [1e300, 0]]), "'b' is not finite"),
        ("e.npy", lambda p: p.write_bytes(pickle.dumps([1])), "never read"),
        ("e.npy", lambda p: p.write_bytes(b""), "damaged"),
        ("e.npz", lambda p: np.savez(p, ids=["a", "c"], z=np.ones((2, 2))), "'b'"),
        ("e.npz", lambda p: np.savez(p, ids=["a", "a"], z=np.ones((2, 2))), "'a' twice"),
        ("e.npz", lambda p: np.savez(p, y=[1], z=[2]), "2 arrays"),
        ("e.csv", lambda p: p.write_text("id,u\na,1\nb,big\n"), "id 'b': column 'u'"),
    ],
)
def test_bad_embeddings_are_explained(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(DvaeError, match=message):
        read_embeddings(tmp_path / name, ["a", "b"])


def test_each_image_is_embedded_once_and_other_weights_are_refused(tmp_path, monkeypatch):
    class Encoder:
        digest, seen = tmp_path.name.encode().ljust(32)[::-1][:32], 0

        def __init__(self, name):
            pass

        def __call__(self, images):
            Encoder.seen += len(images)
            return np.float32(images[:, ::8, ::8].reshape(len(images), -1))

    monkeypatch.setattr(model, "Pretrained", Encoder)
    dvae.train(tmp_path / "run", **OPTIONS)
    assert dvae.encode(tmp_path / "run").items.columns
    assert Encoder.seen == 200
    Encoder.digest = bytes(32)
    with pytest.raises(DvaeError, match="have changed"):
        dvae.encode(tmp_path / "run", NEW)


@pytest.mark.encoder
def test_an_encoder_in_a_folder_gives_what_transformers_gives(tmp_path):
    torch = pytest.importorskip("torch", reason="needs dvae[backbone]")
    transformers = pytest.importorskip("transformers", reason="needs dvae[backbone]")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    network = transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).eval()
    network.save_pretrained(tmp_path)
    images = np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)
    pixels = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        expected = network(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output
    np.testing.assert_allclose(model.Pretrained(str(tmp_path))(images), expected, atol=1e-4)
    (tmp_path / "model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(DvaeError, match="cannot be loaded"):
        model.Pretrained(str(tmp_path))


@pytest.mark.parametrize("kind", ["ViT", "DeiT", "ViTMAE"])
def test_two_loads_of_an_encoder_agree_though_its_file_has_no_pooler(tmp_path, kind):
    pytest.importorskip("torch", reason="needs dvae[backbone]")
    transformers = pytest.importorskip("transformers", reason="needs dvae[backbone]")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
    config = getattr(transformers, f"{kind}Config")(**sizes)
    bare = {} if kind == "ViTMAE" else {"add_pooling_layer": False}
    getattr(transformers, f"{kind}Model")(config, **bare).save_pretrained(tmp_path)
    images = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    first, second = (model.Pretrained(str(tmp_path)) for _ in range(2))
    assert first.digest == second.digest
    np.testing.assert_allclose(first(images), second(images), atol=1e-5)
