"""What a teacher said of a sample of a run's images: `teacher.npz`. It needs no JAX."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from dvae.errors import DvaeError
from dvae.runs.arrays import read_arrays, write_arrays

FORMAT_VERSION = 1
FILE_NAME = "teacher.npz"
NO_TEACHER, WORDS = "none", "words"


@dataclass(frozen=True, eq=False)
class TeacherScores:
    """The teacher's concepts of some images. With these, a run no longer needs the teacher.

    Attributes:
        rows: The images' places among the run's.
        held_out: Those whose scores are kept from the VAE, to test it.
        targets: What the VAE learns to predict. The concepts' scores come first.
        classes: Each image's class of each concept.
        concepts: Each concept's `name`, `values`, `phrases`, `origin`, `fit` and `shares`.
        subject: The noun for one image.
    """

    rows: Int[np.ndarray, " image"]
    held_out: Bool[np.ndarray, " image"]
    targets: Float[np.ndarray, "image target"]
    classes: Int[np.ndarray, "image concept"]
    concepts: list[dict[str, Any]]
    subject: str

    def to_json(self) -> dict[str, Any]:
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        arrays = {name: np.array(fields[name], kind) for name, kind in _ARRAYS.items()}
        return cls(**arrays, concepts=fields["concepts"], subject=fields["subject"])


_ARRAYS = {"rows": np.int64, "held_out": bool, "targets": np.float32, "classes": np.int16}


def write_teacher(folder: Path, teacher: TeacherScores) -> None:
    fields = dataclasses.asdict(teacher)
    arrays = {name: fields.pop(name) for name in _ARRAYS}
    words = np.frombuffer(json.dumps(fields).encode(), np.uint8)
    write_arrays(folder / FILE_NAME, FORMAT_VERSION, arrays | {"words": words})


def read_teacher(folder: Path) -> TeacherScores | None:
    arrays = read_arrays(folder / FILE_NAME, FORMAT_VERSION)
    if arrays is None:
        return None
    try:
        return TeacherScores.from_json(arrays | json.loads(arrays["words"].tobytes()))
    except (KeyError, TypeError, ValueError) as error:
        raise DvaeError(
            f"{folder / FILE_NAME}: a field is missing or damaged ({error}). Restore the file "
            "from a copy."
        ) from error
