"""The flags of `train` that only the survey's models have."""

from collections.abc import Callable
from typing import Any

SURVEY_FLAGS: dict[str, tuple[Callable[..., Any], str]] = {}
