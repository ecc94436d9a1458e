"""An encoder's files, from a folder or from Hugging Face's hub."""

import logging
from pathlib import Path
from typing import NamedTuple

from dvae.errors import DvaeError

DEFAULT = "google/siglip2-base-patch16-224"
_FILES = (
    "config.json, preprocessor_config.json, tokenizer.json, tokenizer_config.json and "
    "model.safetensors"
)

logger = logging.getLogger(__name__)


class Pinned(NamedTuple):
    """A known encoder: its revision, its download, and the filter of its preprocessor config."""

    revision: str
    gigabytes: float
    resample: str


PINNED = {
    DEFAULT: Pinned("75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", 1.5, "bilinear"),
    "google/siglip-base-patch16-224": Pinned(
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 0.8, "bicubic"
    ),
}


def required_file(encoder: str, file: str) -> Path:
    if path := optional_file(encoder, file):
        return path
    raise DvaeError(f"--encoder={encoder}: has no {file}. A SigLIP has {_FILES}.")


def optional_file(encoder: str, file: str) -> Path | None:
    """The path of one file, which is downloaded if need be. None if the encoder lacks it."""
    folder = Path(encoder).expanduser()
    if folder.is_dir():
        return folder / file if (folder / file).is_file() else None

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    pinned = PINNED.get(encoder)
    revision = pinned.revision if pinned else None
    try:
        kept = try_to_load_from_cache(encoder, file, revision=revision)
        if kept is not None:  # The cache also remembers which files do not exist.
            return Path(kept) if isinstance(kept, str) else None
        if file.endswith(".safetensors"):
            size = f" ({pinned.gigabytes} GB)" if pinned else ""
            logger.info("Downloading the encoder %s%s from Hugging Face, once.", encoder, size)
        return Path(hf_hub_download(encoder, file, revision=revision))
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"The download of {encoder} was stopped. The same command downloads {file} again, "
            "from its start."
        ) from None
    except errors.HFValidationError as error:
        raise DvaeError(
            f"--encoder={encoder}: there is no such folder, and it is not a name on Hugging Face's "
            f"hub. Give a folder that holds {_FILES}, or a name such as {DEFAULT}."
        ) from error
    except errors.LocalEntryNotFoundError as error:  # The hub was not reached.
        raise _failure(encoder, error) from error
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # The hub's client raises many types.
        raise _failure(encoder, error) from error


def _failure(encoder: str, error: BaseException) -> DvaeError:
    """The client wraps the real cause in general advice, so the innermost error is shown."""
    while error.__cause__:
        error = error.__cause__
    cause = (str(error).splitlines() or [type(error).__name__])[0]
    remedy = "Check the name and the network."
    if "SSL" in cause:
        remedy = "If a proxy signs your traffic, set SSL_CERT_FILE to its certificates."
    return DvaeError(
        f"--encoder={encoder}: cannot be downloaded ({cause}). {remedy} Offline, copy {_FILES} "
        f"from huggingface.co/{encoder} into a folder, and give --encoder=FOLDER; or use "
        "--model=gmm_full, which downloads nothing."
    )
