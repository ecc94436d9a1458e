"""Show or clear the cache of prepared images, embeddings and compiled programs.

DVAE_CACHE names its folder, and DVAE_CACHE_GB its size limit. No run depends on what it holds.

Example: python -m experiments.cache --clear
"""

from absl import flags

from experiments._command import Command

command = Command(__doc__)
CLEAR = command.define(
    flags.DEFINE_bool, "clear", False, "Deletes everything that no command is making just now."
)


def main() -> None:
    from dvae.data import cache

    if CLEAR.value:
        print(f"Freed {cache.clear() / 1e6:,.1f} MB.")
    entries = cache.entries()
    total, limit = sum(entry.size for entry in entries), cache.size_limit()
    print(f"{cache.cache_root()} holds {total / 1e6:,.1f} MB, and its limit is {limit / 1e9:g} GB.")
    for kind in sorted({entry.path.parent.name for entry in entries}):
        sizes = [entry.size for entry in entries if entry.path.parent.name == kind]
        print(f"  {kind:<14}{sum(sizes) / 1e6:>10,.1f} MB   entries: {len(sizes):,}")


if __name__ == "__main__":
    command.run(main)
