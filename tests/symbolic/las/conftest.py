import pytest

from dvae.symbolic.las.reader import read_task
from dvae.symbolic.las.search import search
from dvae.symbolic.las.space import rule_space
from dvae.symbolic.las.task import SpaceLimits


class Las:
    """Reads, lists and solves a task's text in this process, which is quick."""

    def __init__(self, folder):
        self.path = folder / "task.las"

    def read(self, text):
        self.path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_task(str(self.path))

    def space(self, text, **limits):
        rules = rule_space(self.read(text), SpaceLimits(**limits))
        return [f"{rule.length} ~ {rule.text()}" for rule in rules]

    def solve(self, text, **limits):
        task = self.read(text)
        return search(task, rule_space(task, SpaceLimits(**limits)), lambda _: None)


@pytest.fixture(scope="module")
def las(tmp_path_factory):
    return Las(tmp_path_factory.mktemp("las"))
