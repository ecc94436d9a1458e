"""How long a large table of ratings takes to read, and how much memory it needs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dvae.tables.write import write_table
from experiments.studies.data_scale import Cost, process_cost

ITEMS = 1000
_READ = (
    "import sys, dvae; items = dvae.read_items(sys.argv[1]); "
    "assert len(dvae.read_judgements(sys.argv[2], items)) == int(sys.argv[3])"
)


def measure_tables(
    people: int, repeats: int, scratch: str | None = None
) -> Iterator[tuple[str, list[Cost]]]:
    """Writes one set of random ratings in each layout, and reads it in fresh processes."""
    random = np.random.default_rng(0)
    ids, names = [f"photo{k}.jpg" for k in range(ITEMS)], [f"p{k}" for k in range(people)]
    ratings = random.integers(1, 8, (people, ITEMS)).tolist()
    times = random.integers(300, 9000, (people, ITEMS)).tolist()
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        home = Path(temporary)
        write_table(home / "items.csv", ["id", "number"], zip(ids, range(ITEMS), strict=True))
        each = [list(zip(ids, *own, strict=True)) for own in zip(ratings, times, strict=True)]
        long = ((name, *row) for name, rows in zip(names, each, strict=True) for row in rows)
        write_table(home / "long.csv", ["person", "image", "rating", "rt"], long)
        wide = ((name, *own) for name, own in zip(names, ratings, strict=True))
        write_table(home / "wide.csv", ["person", *ids], wide)
        for name, rows in zip(names, each, strict=True):
            write_table(home / "each" / f"{name}.csv", ["image", "rating", "rt"], rows)
        layouts = {
            "one row a rating": "long.csv",
            "one column an image": "wide.csv",
            "one file a person": "each",
        }
        for layout, name in layouts.items():
            flags = ["-c", _READ, str(home / "items.csv"), str(home / name), str(people * ITEMS)]
            yield layout, [process_cost(flags, home / "cache") for _ in range(repeats)]
