"""A progress bar on a terminal, and an occasional line in a log file."""

import contextlib
import logging
import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

_SHOWN = {"loss": "loss", "reconstruction": "recon", "kl": "kl", "beta": "beta"}
_SECONDS_A_LINE = 15

logger = logging.getLogger(__name__)


class Progress(contextlib.AbstractContextManager["Progress"]):
    """Shows the step, the terms and the time left."""

    def __init__(self, start: int, total: int, shown: bool) -> None:
        self._start, self._total, self._shown = start, total, shown
        self._began = self._written = time.monotonic()
        self._bar = None
        if shown and sys.stderr.isatty():
            layout = "{percentage:3.0f}%|{bar}| {n}/{total}, {remaining} left{postfix}"
            self._bar = tqdm(initial=start, total=total, bar_format=layout, dynamic_ncols=True)

    def show(self, step: int, metrics: Mapping[str, float]) -> None:
        terms = ", ".join(
            f"{label} {metrics[k]:.1f}" for k, label in _SHOWN.items() if k in metrics
        )
        now = time.monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(terms, refresh=False)
            self._bar.update(step - self._bar.n)
        elif self._shown and (now - self._written >= _SECONDS_A_LINE or step == self._total):
            left = (now - self._began) / (step - self._start) * (self._total - step)
            logger.info(
                "Step %d/%d, %s left, %s", step, self._total, tqdm.format_interval(left), terms
            )
            self._written = now

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
