"""How the peak memory of `explain` grows with the number of photographs."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.tables.write import write_table
from experiments.studies.data_scale import Cost, process_cost
from experiments.studies.words.random_encoder import write_random_encoder

_FILE_SIZE = (640, 480)
_SIGLIP_WIDTH = 768


def measure_photographs(
    counts: Sequence[int], repeats: int, encoder: str | None, scratch: str | None = None
) -> Iterator[tuple[int, list[Cost]]]:
    """Runs `explain` from an empty cache, on JPEG files of chairs rated by their height."""
    chairs = load_images(f"chairs:count={max(counts)}", Preparation())
    assert chairs.factors is not None
    ratings = [round(1 + 6 * float(cell or 0)) for cell in chairs.factors.columns["back_height"]]
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        photos, table, work = (Path(temporary, name) for name in ("photos", "ratings.csv", "work"))
        encoder = encoder or str(write_random_encoder(Path(temporary, "encoder"), _SIGLIP_WIDTH))
        photos.mkdir()
        for count in sorted(counts):
            names = [f"{row}.jpg" for row in range(count)]
            for name, pixels in zip(names, chairs.images, strict=False):
                if not (photos / name).exists():
                    Image.fromarray(pixels).resize(_FILE_SIZE).save(photos / name)
            write_table(table, ["id", "rating"], zip(names, ratings, strict=False))
            flags = [f"--data={photos}", f"--pairs={table}", f"--workdir={work / 'run'}"]
            flags += ["--model=words", f"--encoder={encoder}"]
            costs = []
            for _ in range(repeats):
                shutil.rmtree(work, ignore_errors=True)
                costs.append(process_cost(["-m", "experiments.explain", *flags], work / "cache"))
            yield count, costs
