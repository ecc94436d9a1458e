"""Keeps compiled programs on disk, so that a second run starts at once."""

import contextlib
import warnings
from collections.abc import Iterator

import jax

from dvae.data.cache import cache_root

_UNREADABLE = "Error reading persistent compilation cache entry"


@contextlib.contextmanager
def compilation_cache() -> Iterator[None]:
    """Turns JAX's cache on, unless the user has a cache of their own.

    JAX never repairs an entry that a kill cut short, so the cache is emptied when one is met.
    Several hosts go without: only the first would write it, and on resuming the others would wait
    for that one to share the tuning of their kernels.
    """
    folder = cache_root() / "compiled"
    if jax.config.values["jax_compilation_cache_dir"] is None and jax.process_count() == 1:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Error writing persistent compilation cache entry")
        show = warnings.showwarning

        def repair(message: Warning | str, *details: object, **more: object) -> None:
            if str(message).startswith(_UNREADABLE):
                for entry in folder.glob("*"):
                    with contextlib.suppress(OSError):
                        entry.unlink()
            else:
                show(message, *details, **more)  # type: ignore[arg-type]

        warnings.showwarning = repair
        yield
