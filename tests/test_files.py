import errno
import os

import filelock
import pytest

from dvae.errors import DvaeError
from dvae.files import refuse_overwrites, write_text
from dvae.runs.lock import exclusive


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("p.csv", "book.xlsx", "run/config.json", "run/checkpoints/0/data"):
        write_text(name, "kept")
    os.symlink("p.csv", "soft.csv")
    os.link("p.csv", "hard.csv")
    os.symlink("run", "linked")


@pytest.mark.parametrize(
    "outputs",
    [
        *({"out": name} for name in ("p.csv", "run/../p.csv", "soft.csv", "hard.csv", "book.xlsx")),
        *({"out": f"linked/{name}"} for name in ("concepts.json", "checkpoints/0/data")),
        {"out": "run/new.lp", "json": "linked/new.lp"},
    ],
)
def test_no_output_may_be_an_input_another_output_or_part_of_a_run(outputs):
    with pytest.raises(DvaeError, match="would write over"):
        refuse_overwrites({"pairs": "p.csv", "items": "book.xlsx#Cars", "data": None}, outputs)


def test_results_may_be_kept_in_a_run_and_replaced():
    outputs = {"out": "run/concepts.csv", "json": "soft.csv", "a": os.devnull, "b": os.devnull}
    assert refuse_overwrites({"workdir": "run"}, outputs) is None


def test_a_bucket_is_refused_and_makes_no_folder(tmp_path):
    with (
        pytest.raises(DvaeError, match="Mount the bucket"),
        exclusive(type(tmp_path)("gs://b/run")),
    ):
        pass
    with pytest.raises(DvaeError, match="only local paths"):
        write_text("s3://b/rules.lp", "")
    assert not list(tmp_path.glob("*:"))


def test_the_next_write_removes_what_a_kill_left(tmp_path):
    old, fresh = tmp_path / ".a[1].lp.0123abcd.tmp", tmp_path / ".a[1].lp.4567abcd.tmp"
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    write_text("a[1].lp", "")
    assert list(tmp_path.glob(".*.tmp")) == [fresh]


@pytest.mark.parametrize("error", [OSError(errno.ENOLCK, "No locks"), NotImplementedError()])
def test_a_disk_without_locks_is_named_as_the_cause(tmp_path, monkeypatch, error):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    with pytest.raises(DvaeError, match="cannot lock files"), exclusive(tmp_path):
        pass
