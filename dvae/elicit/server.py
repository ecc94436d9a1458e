"""Serves the page on loopback."""

import contextlib
import logging
import socket
from collections.abc import Iterator
from pathlib import Path

from dvae.concepts.encode import encode
from dvae.elicit.app import create_app
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.files import PathLike
from dvae.learning.calls import crowd_prior
from dvae.runs.config import read_config
from dvae.runs.lock import exclusive
from dvae.serving import LOOPBACK, in_background, listening
from dvae.tables.read_judgements import read_without_flags

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def serving(
    workdir: PathLike,
    port: int = 0,
    *,
    generate: bool = True,
    crowd: PathLike | None = None,
    fingerprint: str | None = None,
) -> Iterator[str]:
    """Serves a run's page in the background, and yields its address.

    Args:
        workdir: The run folder, which also keeps the answers and the names.
        port: 0 takes any free port.
        generate: Whether some pairs are drawn by the decoder.
        crowd: A file of other people's choices or ratings, from which everybody starts.
        fingerprint: Of the concepts to serve, if not the run's current ones.
    """
    folder = Path(workdir).expanduser()
    read_config(folder)  # Taking the lock would create a mistyped folder.
    with exclusive(folder, "elicit"), listening(port) as listener:
        logger.info("Reading the run and its images.")
        encoded, prior = encode(folder, fingerprint=fingerprint), None
        if crowd is not None:
            prior = crowd_prior(encoded.items, read_without_flags(crowd, encoded.items))
        desk = Desk(Catalogue(encoded), folder, generate=generate, prior=prior)
        with serving_desk(desk, listener) as address:
            yield address


@contextlib.contextmanager
def serving_desk(desk: Desk, listener: socket.socket) -> Iterator[str]:
    port = listener.getsockname()[1]
    with in_background(create_app(desk, port), listener):
        yield f"http://{LOOPBACK}:{port}/"
