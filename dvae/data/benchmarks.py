"""The named factors of the field's benchmarks, from the arrays in which they are published."""

import math
from collections.abc import Mapping

import numpy as np

_DSPRITES = ("shape", "scale", "orientation", "x_position", "y_position")
_DSPRITES_SHAPES = ("square", "ellipse", "heart")
_SHAPES3D = ("floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation")
_MPI3D = (
    *("object_color", "object_shape", "object_size", "camera_height", "background_color"),
    *("horizontal_axis", "vertical_axis"),
)
# MPI3D stores no labels: its images run through every combination of the factors in order.
MPI3D_GRIDS = ((6, 6, 2, 3, 3, 40, 40), (4, 4, 2, 3, 3, 40, 40))


def named_factors(
    name: str, shape: tuple[int, ...], labels: Mapping[str, np.ndarray], *, hdf5: bool
) -> dict[str, np.ndarray] | None:
    """The factors of dSprites, Shapes3D or MPI3D, or None for a file in another layout.

    Args:
        name: Of the array of images.
        shape: Likewise.
        labels: The file's other arrays, as [image, column].
        hdf5: Whether the file is HDF5.
    """
    classes = labels.get("latents_classes", labels.get("latents/classes"))
    if name == "imgs" and classes is not None and classes.shape[1] == 6:
        factors = dict(zip(_DSPRITES, classes.T[1:], strict=True))  # The colour is always white.
        if classes.dtype.kind in "iu" and np.isin(factors["shape"], (0, 1, 2)).all():
            factors["shape"] = np.array(_DSPRITES_SHAPES)[factors["shape"]]
        return factors
    if name != "images" or shape[1:] != (64, 64, 3):
        return None
    values = labels.get("labels")
    if hdf5 and values is not None and values.shape[1] == 6 and values.dtype.kind == "f":
        return dict(zip(_SHAPES3D, values.T.round(6), strict=True))
    for grid in MPI3D_GRIDS:
        if shape[0] == math.prod(grid) and not labels:
            return dict(zip(_MPI3D, np.unravel_index(np.arange(shape[0]), grid), strict=True))
    return None


def is_factor(name: str, names: Mapping[str, object]) -> bool:
    """Whether a TFDS feature is a factor. dSprites and Shapes3D store each of theirs twice."""
    twin = name.startswith("value_") and name.replace("value_", "label_", 1) in names
    return not (twin or name.startswith(("landmarks/", "identity/")))
