"""A run's `metrics.jsonl`: one JSON object for each logged step."""

import json
from collections.abc import Mapping
from pathlib import Path

from dvae.errors import DvaeError
from dvae.files import write_remedy, write_text

FORMAT_VERSION = 1
FILE_NAME = "metrics.jsonl"


def read_metrics(folder: Path) -> list[dict[str, float]]:
    """Rows of `step`, and `seconds` and mean terms since the row before. Torn lines are skipped."""
    path, rows = folder / FILE_NAME, []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if isinstance(row, dict) and isinstance(row.get("step"), int):
            row.pop("format_version", None)
            rows.append(row)
    return rows


def rewind_metrics(folder: Path, step: int) -> None:
    """Drops the rows after `step`, which a resumed run is about to write again."""
    kept = [row for row in read_metrics(folder) if row["step"] <= step]
    write_text(folder / FILE_NAME, "".join(map(_line, kept)))


def append_metrics(folder: Path, row: Mapping[str, float]) -> None:
    path = folder / FILE_NAME
    try:
        with path.open("a", encoding="utf-8") as stream:
            stream.write(_line(row))
    except OSError as error:
        raise DvaeError(
            f"{path}: cannot write it ({error.strerror}). The checkpoints are whole. "
            f"{write_remedy(error)}, and run the same command to go on."
        ) from error


def _line(row: Mapping[str, float]) -> str:
    return json.dumps({**row, "format_version": FORMAT_VERSION}) + "\n"
