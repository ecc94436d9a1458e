import secrets
import shutil

import pytest

import dvae
from tests.browsers import browser, firefox, page, user  # noqa: F401
from tests.words.conftest import chairs, tiny_siglip  # noqa: F401


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, chairs):  # noqa: F811
    folder = tmp_path_factory.mktemp("collect") / "run"
    dvae.train(folder, model="pca", data=str(chairs[0]), image_size=32, latents=6)
    return folder


@pytest.fixture
def run(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "run")


@pytest.fixture
def token():
    return lambda: secrets.token_hex(16)
