import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tokenizers import Tokenizer, processors

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.models.request import make_request
from dvae.models.words.download import PINNED
from dvae.models.words.encoder import MERGED, Encoder

PHRASES = ["a dog", "A Chair on wheels", "a painting with soft, blended colours", "a red " * 40]


@pytest.fixture(scope="module")
def images():
    return np.array(load_images("chairs:count=5", Preparation(224)).images)


@pytest.mark.encoder
@pytest.mark.parametrize("name", [*PINNED, "google/siglip2-large-patch16-256"])
def test_the_vectors_of_files_and_phrases_are_those_of_transformers(name, chairs, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    files = [shutil.copy(file, tmp_path) for file in sorted(chairs[0].iterdir())[:3]]
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    pixels = processor([Image.open(file) for file in files], return_tensors="pt").pixel_values
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(name)
    length = {"padding": "max_length", "max_length": 64, "truncation": True}
    ids = tokenizer([phrase.lower() for phrase in PHRASES], **length).input_ids
    with torch.inference_mode():
        outputs = transformers.AutoModel.from_pretrained(name)(torch.tensor(ids), pixels)

    preparation = make_request({"model": "words", "encoder": name}).preparation
    images = load_images(str(tmp_path), preparation).images
    for precision, tolerance in (("float32", 1e-4), ("bfloat16", 0.03)):
        encoder = Encoder(name, precision)
        for ours, theirs in (
            (encoder.images(images), outputs.image_embeds),
            (encoder.phrases(PHRASES), outputs.text_embeds),
        ):
            assert np.linalg.norm(ours - theirs.numpy(), axis=1).max() < tolerance
    cosines = np.sum(encoder.images(images, MERGED) * outputs.image_embeds.numpy(), axis=1)
    assert 0.95 < cosines.min() < 0.9999


def test_a_phrase_that_is_cut_keeps_its_end_token(tiny_siglip, tmp_path):
    folder = shutil.copytree(tiny_siglip, tmp_path / "copy")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    end = ("with", tokenizer.token_to_id("with"))  # Any word can stand for the end here.
    tokenizer.post_processor = processors.TemplateProcessing("$A with", special_tokens=[end])
    tokenizer.save(str(folder / "tokenizer.json"))
    cut = Encoder(str(folder)).checkpoint.embedded_tokens(["a " * 30])
    spelt_out = Encoder(str(tiny_siglip)).checkpoint.embedded_tokens(["a " * 11 + "with"])
    np.testing.assert_array_equal(cut, spelt_out)


def test_a_kill_loses_no_finished_vector_and_none_depends_on_its_batch(
    tiny_siglip, images, monkeypatch, tmp_path
):
    whole = Encoder(str(tiny_siglip)).images(images[::-1])[::-1]
    monkeypatch.setenv("DVAE_CACHE", str(tmp_path))
    encoder, batches = Encoder(str(tiny_siglip)), []
    tower = encoder.image_tower

    def dying(batch, merged):
        batches.append(batch)
        if len(batches) == 2:
            raise KeyboardInterrupt
        return tower(batch, merged)

    encoder.image_tower = dying
    with pytest.raises(KeyboardInterrupt):
        encoder.images(images)
    np.testing.assert_allclose(encoder.images(images), whole, atol=1e-5)
    assert len(batches) == 3
    np.testing.assert_array_equal(batches[2][0], images[4])


def test_several_devices_give_the_same_vectors(tiny_siglip, images, tmp_path):
    np.save(tmp_path / "images.npy", images)
    program = (
        "import jax, numpy as np; from dvae.models.words.encoder import Encoder;"
        "assert jax.local_device_count() == 3;"
        f"np.save('vectors.npy', Encoder({str(tiny_siglip)!r}).images(np.load('images.npy')))"
    )
    changed = {"JAX_NUM_CPU_DEVICES": "3", "DVAE_CACHE": str(tmp_path), "PYTHONPATH": os.getcwd()}
    subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | changed, check=True
    )
    expected = Encoder(str(tiny_siglip)).images(images)
    np.testing.assert_allclose(np.load(tmp_path / "vectors.npy"), expected, atol=1e-5)


def test_missing_or_damaged_weights_say_what_to_do(tiny_siglip, images, tmp_path, monkeypatch):
    import huggingface_hub

    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(DvaeError, match=r"Offline, copy .*--encoder=FOLDER"):
        Encoder().fetch()
    folder = shutil.copytree(tiny_siglip, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(DvaeError, match="damaged, or not SigLIP's"):
        Encoder(str(folder)).images(images)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(DvaeError, match=r"has no tokenizer\.json"):
        Encoder(str(folder)).fetch()
