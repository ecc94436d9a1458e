"""Other systems and disks, by mocks."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest

from dvae.data.cache import building
from dvae.errors import DvaeError
from dvae.files import refuse_overwrites, write_text
from dvae.runs.lock import exclusive
from experiments import _command


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(
    ("number", "remedy"),
    [(errno.EROFS, "read-only"), (errno.EACCES, "read-only"), (errno.ENOSPC, "Free some space")],
)
def test_a_failed_write_gives_its_true_cause(tmp_path, monkeypatch, number, remedy):
    monkeypatch.setattr(Path, "mkdir", failing(number))
    for attempt in (
        exclusive(tmp_path).__enter__,
        building(tmp_path / "entry").__enter__,
        lambda: write_text(tmp_path / "rules.lp", ""),
    ):
        with pytest.raises(DvaeError, match=remedy) as refusal:
            attempt()
        assert ("Free some" in str(refusal.value)) == (number == errno.ENOSPC)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_locks_is_named_and_gets_no_marker_lock(tmp_path, monkeypatch, number):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(number))
    for lock in (exclusive(tmp_path), building(tmp_path / "entry")):
        with pytest.raises(DvaeError, match="cannot lock files"), lock:
            pass


def test_a_drive_without_inode_numbers(tmp_path, monkeypatch):
    def stat(path, **options):
        mode, _, *rest = os.stat(path, **options)
        return os.stat_result((mode, 0, *rest))

    pairs, out = tmp_path / "pairs.csv", tmp_path / "rules.lp"
    pairs.touch()
    out.touch()
    monkeypatch.setattr(Path, "stat", stat)
    refuse_overwrites({"pairs": pairs}, {"out": out})
    with pytest.raises(DvaeError, match="would write over"):
        refuse_overwrites({"pairs": [str(pairs)]}, {"out": pairs})


def test_next_lines_suit_windows(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    _command.suggest("rank", rules="runs\\a\\rules.lp", data="C:\\My photos\\")
    assert capsys.readouterr().err.endswith(
        '--rules=runs\\a\\rules.lp --data="C:\\My photos\\\\"\n'
    )


@pytest.mark.parametrize(("system", "written"), [("win32", "−2 é".encode()), ("linux", b"-2 \xe9")])
def test_redirected_output_has_no_escapes(monkeypatch, system, written):
    file = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(sys, "stdout", file)
    monkeypatch.setattr(sys, "stderr", file)
    with pytest.raises(SystemExit):
        _command.Command("−2 é").run(lambda: None, ["--help"])
    file.flush()
    assert file.buffer.getvalue().splitlines()[0] == written
