import pytest

from dvae.tables.read_judgements import read_judgements
from tests.tables.studies import ITEMS


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads judgements of `ITEMS`, or of others. A slash separates rows."""

    def read(text, items=ITEMS, **roles):
        return read_judgements(saved(text.replace(" / ", "\n") + "\n"), items, **roles)

    return read
