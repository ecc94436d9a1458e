import shutil

import pytest

from dvae.answers.records import Answer
from dvae.api.train import train
from dvae.concepts.encode import encode
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from tests.browsers import browser, firefox, page, user  # noqa: F401
from tests.words.conftest import chairs, tiny_siglip  # noqa: F401


def answer_counts(desk):
    return {person.name: len(person.answers) for person in desk.roster.people()}


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory, private_cache):
    folder = tmp_path_factory.mktemp("elicit") / "run"
    train(folder, model="pca", data="chairs:count=300", image_size=32, latents=6)
    return Catalogue(encode(folder))


@pytest.fixture
def run(catalogue, tmp_path):
    """A run folder of this test's own."""
    return shutil.copytree(catalogue.encoded.trained.folder, tmp_path / "run")


@pytest.fixture
def desk(catalogue, run):
    return Desk(catalogue, run)


@pytest.fixture(scope="session")
def taste(catalogue):
    """A simulated chooser who wants c02 to be 1, and then c04 to be 0."""

    def choice(question):
        classes = catalogue.classes_of(question[:2])
        left, right = classes[:, catalogue.places(["c02", "c04"])] @ [2, -1]
        return "left" if left > right else "right" if right > left else "tie"

    return choice


@pytest.fixture(scope="session")
def converse(taste):
    """Answers so many of the desk's questions."""

    def answer(desk, count, person="", choose=taste):
        for _ in range(count):
            interview = desk.interview(person)
            question = interview.question
            desk.answer(person, Answer(str(len(interview.answers)), question, choose(question)))
        return desk.interview(person)

    return answer
