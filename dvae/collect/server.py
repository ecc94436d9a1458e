"""Serves a study: the participants' page on one port, and the owner's view on another."""

import contextlib
import dataclasses
import functools
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from dvae.answers.store import Store
from dvae.answers.study import MAX_TEXT, Design, read_design, write_design
from dvae.collect.owner import owner_app
from dvae.collect.participants import MAX_REQUEST_BYTES, participants_app
from dvae.collect.study import Study
from dvae.concepts.encode import Encoded, encode
from dvae.errors import DvaeError
from dvae.files import PathLike, local_path
from dvae.runs.config import read_config
from dvae.runs.lock import exclusive
from dvae.serving import LOOPBACK, in_background, listening
from dvae.tables.encodings import decode

_KEPT_PICTURES = 3000


class Addresses(NamedTuple):
    participants: str
    owner: str


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `Design` that were given, with the consent file's text for its path."""
    if path := options.get("consent"):
        try:
            with local_path(path).open("rb") as file:
                text = decode(file.read(4 * MAX_TEXT + 4), str(path))
        except OSError as error:
            raise DvaeError(
                f"{path}: cannot read it ({error.strerror}). Check --consent."
            ) from error
        except DvaeError:  # Its advice is for tables.
            text = ""
        if not text.strip() or "\0" in text:
            raise DvaeError(f"{path}: it holds no plain text. Save the consent as a .txt file.")
        options = options | {"consent": "\n".join(text.strip().splitlines())}
    Design.from_keywords(options)
    return options


@contextlib.contextmanager
def collecting(
    workdir: PathLike, *, host: str = LOOPBACK, port: int = 0, owner_port: int = 0, **options: Any
) -> Iterator[Addresses]:
    """Serves a run's study in the background. It goes on with its earlier design and link.

    Args:
        workdir: The run folder, which also keeps the answers.
        host: Where the participants' page listens. The owner's view is always on loopback.
        port: For the participants. 0 takes any free port.
        owner_port: For the owner.
        **options: The fields of `Design` to set or change. `consent` is a file.
    """
    folder, options = Path(workdir).expanduser(), checked_options(options)
    read_config(folder)  # Taking the lock would create a mistyped folder.
    with contextlib.ExitStack() as stack:
        stack.enter_context(exclusive(folder, "collect"))
        public = stack.enter_context(listening(port, host))
        private = stack.enter_context(listening(owner_port, flag="owner_port"))
        store, encoded = stack.enter_context(contextlib.closing(Store(folder))), encode(folder)
        design, secret = read_design(store) or (Design(), secrets.token_urlsafe(16))
        design = dataclasses.replace(design, **options)
        if design.ask == "pairs" and (scale := options.keys() & {"points", "low", "high"}):
            raise DvaeError(f"--{min(scale)} is for ratings. Add --ask=ratings, or leave it out.")
        write_design(store, design, secret)
        study = Study(store, design, encoded.items.ids)
        shown_host = f"[{host}]" if ":" in host else host
        link = f"http://{shown_host}:{public.getsockname()[1]}/{secret}/"
        key, owner_port = secrets.token_urlsafe(16), private.getsockname()[1]
        app = participants_app(study, secret, _pictures(encoded))
        stack.enter_context(in_background(app, public, MAX_REQUEST_BYTES))
        stack.enter_context(
            in_background(owner_app(study, encoded, link, key, owner_port), private)
        )
        yield Addresses(link, f"http://{LOOPBACK}:{owner_port}/{key}/")


def _pictures(encoded: Encoded) -> Callable[[str], bytes]:
    """Gives an image's JPEG. Those that fit in memory are read before anybody waits for them."""

    @functools.lru_cache(_KEPT_PICTURES)
    def picture(item: str) -> bytes:
        return encoded.originals.one(item) or b""

    if len(ids := encoded.items.ids) < 2:
        raise DvaeError(f"{encoded.data}: a study needs two or more images. Add some.")
    for item in tqdm(ids[:_KEPT_PICTURES], "pictures", leave=False, disable=None, delay=2):
        picture(item)
    return picture
