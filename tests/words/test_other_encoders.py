"""Any SigLIP of a fixed size is prepared as its config says, and old runs stay as they were."""

import json
import shutil

import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

import dvae
from dvae.errors import DvaeError
from dvae.models.default_folder import default_folder
from dvae.models.request import make_request
from dvae.models.words.encoder import Encoder
from dvae.models.words.features import vectors_and_measures
from dvae.training.session import Session

DATA = "chairs:count=8"
PLACES = "vision_model.embeddings.position_embedding.weight"
BILINEAR = {"resample": 2, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.25]}


@pytest.fixture
def variant(tiny_siglip, tmp_path):
    """Makes a copy of the tiny SigLIP, for another size and with other settings."""

    def make(side=224, vision=None, model_type="siglip", **preprocessor):
        folder = shutil.copytree(tiny_siglip, tmp_path / "encoder")
        config = json.loads((folder / "config.json").read_text()) | {"model_type": model_type}
        config["vision_config"] |= {"image_size": side, **(vision or {})}
        (folder / "config.json").write_text(json.dumps(config))
        preprocessor = {"size": {"height": side, "width": side}} | preprocessor
        (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor))
        weights = load_file(folder / "model.safetensors")
        weights[PLACES] = np.resize(weights[PLACES], ((side // 32) ** 2, 32))
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        return str(folder)

    return make


@pytest.fixture
def photos(chairs, tmp_path):
    (tmp_path / "photos").mkdir()
    files = sorted(chairs[0].iterdir())[:12]
    return [shutil.copy(file, tmp_path / "photos") for file in files]


def resized(files, side, resample):
    return np.stack([Image.open(file).resize((side, side), resample) for file in files])


def vectors_of(encoded):
    return vectors_and_measures(encoded.items.features)[0]


@pytest.mark.parametrize("side", [256, 392])  # The second is no whole number of patches.
def test_another_size_is_prepared_as_its_config_says(variant, photos, tmp_path, side):
    encoder = variant(side, **BILINEAR)
    options = {"model": "words", "encoder": encoder, "precision": "float32"}
    seen = dvae.encode(dvae.train(tmp_path / "run", data=tmp_path / "photos", **options).workdir)
    np.testing.assert_array_equal(seen.images.images, resized(photos, side, Image.BILINEAR))

    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    processor = transformers.SiglipImageProcessor.from_pretrained(encoder)
    pixels = processor([Image.open(file) for file in photos], return_tensors="pt").pixel_values
    with torch.inference_mode():
        tower = transformers.AutoModel.from_pretrained(encoder).vision_model
        expected = torch.nn.functional.normalize(tower(pixels).pooler_output).numpy()
    np.testing.assert_allclose(vectors_of(seen), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model_type": "siglip2"}, "NaFlex"),
        ({"model_type": "clip"}, "a clip model"),
        ({"vision": {"hidden_act": "relu"}}, "hidden_act is 'relu'"),
        ({"size": {"shortest_edge": 224}}, "its size is"),
        ({"do_normalize": False}, "do_normalize"),
        ({"resample": "soft"}, "is damaged"),
        ({"image_std": [0.5, 0, 0.5]}, "is damaged"),
        ({"vision": {"image_size": 256}, "size": {"height": 256, "width": 256}}, "not for the 256"),
    ],
)
def test_what_cannot_be_run_is_refused_before_the_run_folder(variant, tmp_path, settings, cause):
    with pytest.raises(DvaeError, match=cause):
        dvae.train(tmp_path / "run", model="words", encoder=variant(**settings), data=DATA)
    assert not (tmp_path / "run").exists()


def test_a_size_other_than_the_encoders_is_refused(variant):
    options = {"model": "words", "encoder": variant(384)}
    assert make_request(options | {"image_size": 384}).preparation.size == 384
    with pytest.raises(DvaeError, match="at 384 pixels"):
        make_request(options | {"image_size": 224})


def test_weights_in_shards_give_the_same_vectors(variant, tiny_siglip, photos, tmp_path):
    encoder, whole = variant(), tmp_path / "encoder" / "model.safetensors"
    weights = load_file(whole)
    whole.unlink()
    shards = {name: f"{name[:4]}.safetensors" for name in weights}
    for shard in set(shards.values()):
        save_file({k: v for k, v in weights.items() if shards[k] == shard}, whole.with_name(shard))
    whole.with_name("model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    images, one, several = resized(photos, 224, 2), Encoder(str(tiny_siglip)), Encoder(encoder)
    assert one.checkpoint.digest != several.checkpoint.digest  # So that they share no cache.
    np.testing.assert_array_equal(several.images(images), one.images(images))
    np.testing.assert_array_equal(several.phrases(["a room"]), one.phrases(["a room"]))


def test_a_run_of_format_2_keeps_its_preparation_and_vectors(
    variant, photos, tmp_path, monkeypatch
):
    """Such runs used bicubic resizing and pixels from -1 to 1, with any encoder."""
    monkeypatch.chdir(tmp_path)
    options = {"model": "words", "encoder": variant(), "data": "photos"}
    with monkeypatch.context() as patch:  # Their checkpoints hold no scaling.
        save = Session.save
        patch.setattr(
            Session,
            "save",
            lambda own, new: save(own, new._replace(params={"encoder": new.params["encoder"]})),
        )
        run = dvae.train("runs/words-photos-seed0-12ab345678", **options).workdir
    before = dvae.encode(run)
    config = json.loads((run / "config.json").read_text()) | {"format_version": 2}
    del config["preparation"]["resample"], config["preparation"]["colour_profiles"]
    (run / "config.json").write_text(json.dumps(config))
    (tmp_path / "encoder" / "preprocessor_config.json").write_text(json.dumps(BILINEAR))

    assert default_folder(make_request(options)) == run
    for _ in range(2):  # `train` writes the config again, in today's format.
        again = dvae.encode(run, shutil.copytree("photos", "copy", dirs_exist_ok=True))
        np.testing.assert_array_equal(again.images.images, resized(photos, 224, Image.BICUBIC))
        np.testing.assert_allclose(vectors_of(again), vectors_of(before), atol=1e-6)
        assert dvae.train(run).concepts.fingerprint == before.fingerprint
    new = dvae.encode(dvae.train("new", **options).workdir)
    assert np.abs(vectors_of(new) - vectors_of(before)).max() > 0.01


def test_weights_in_bfloat16_are_read(variant, tiny_siglip, photos, tmp_path):
    encoder, file = variant(), tmp_path / "encoder" / "model.safetensors"
    save_file({k: v.astype(jnp.bfloat16) for k, v in load_file(file).items()}, file)
    images, whole, rounded = resized(photos, 224, 2), Encoder(str(tiny_siglip)), Encoder(encoder)
    np.testing.assert_allclose(rounded.images(images), whole.images(images), atol=0.02)
    np.testing.assert_allclose(rounded.phrases(["a room"]), whole.phrases(["a room"]), atol=0.02)


def test_images_of_another_size_are_resized_as_the_config_says(variant, photos):
    encoder, small = Encoder(variant(256, **BILINEAR)), resized(photos, 64, Image.BICUBIC)
    large = np.stack([Image.fromarray(one).resize((256, 256), Image.BILINEAR) for one in small])
    np.testing.assert_allclose(encoder.images(small), encoder.images(large), atol=1e-6)
