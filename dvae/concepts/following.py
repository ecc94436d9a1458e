"""Describes a run's own images after some have come or gone. Only the new ones are encoded."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dvae.concepts.features import Described, keep_features, kept_features
from dvae.data.cache import copy_rows
from dvae.data.changes import Listing, changes, last_seen, listing_of, write_listing
from dvae.data.image_set import ImageSet
from dvae.models.code import Code, Images, take_code
from dvae.runs.config import RunConfig

_BLOCK = 1024  # Images that are copied into memory at once.

logger = logging.getLogger(__name__)


def note_images(folder: Path, config: RunConfig, images: ImageSet) -> Listing | None:
    """Says what has changed since the run last saw its images, and gives the earlier listing."""
    before = last_seen(folder, config, images)
    if before and before.fingerprint == images.fingerprint and 0 not in before.hashes.values():
        return before
    now = listing_of(images)
    if before is None:
        if images.fingerprint != config.data_fingerprint:
            logger.warning("%s has changed since training. Encoding it as it is now.", config.data)
        else:
            write_listing(folder, now)
        return None
    found = changes(before, now)
    if not found.is_same_collection:
        logger.warning("%s holds other images now: %s. Encoding those.", config.data, found)
        return None
    if str(found):
        logger.info(
            "%s has changed: %s. The run goes on with its concepts, names and answers.",
            *(config.data, found),
        )
    if found.replaced:
        logger.warning("What was said of a replaced image now counts for the new picture.")
    if found.added and len(now.hashes) > 2 * config.image_count:
        logger.warning(
            "The concepts were found in only %d of these images. Another --workdir finds new ones.",
            config.image_count,
        )
    write_listing(folder, now)
    return before


def followed(
    folder: Path,
    config: RunConfig,
    weights: str,
    images: ImageSet,
    encode: Callable[[Images], Code],
) -> Described:
    """The code of `images`, which are no longer just those that the run was trained on."""
    before = note_images(folder, config, images)
    if kept := kept_features(folder, weights, images.fingerprint):
        return kept
    old, rows = None, {}
    if before:
        original = before.fingerprint == config.data_fingerprint
        old = kept_features(folder, weights, "" if original else before.fingerprint)
    if before and old and 0 not in before.hashes.values():
        same = set(changes(before, listing_of(images)).kept)
        rows = {item: row for row, item in enumerate(old.ids) if item in same}
    new = [row for row, item in enumerate(images.ids) if item not in rows]
    parts = [take_code(old.code, np.array(list(rows.values())))] if old and rows else []
    for start in range(0, len(new), _BLOCK):
        parts.append(encode(copy_rows(images.images, new[start : start + _BLOCK])))
    fields = (None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True))
    places = {item: k for k, item in enumerate([*rows, *(images.ids[row] for row in new)])}
    code = take_code(Code(*fields), np.array([places[item] for item in images.ids]))  # type: ignore[arg-type]
    keep_features(folder, weights, images.ids, code, images.fingerprint)
    return Described(tuple(images.ids), code)
