"""Time training beside plain JAX, PyTorch and the machine's matrix-product limit.

Example:

  python -m experiments.benchmark --json=speed.json
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__)
NETWORK = command.define(
    flags.DEFINE_enum, "network", "thesis", ["thesis", "light", "conv"], "What to time."
)
SIZES = command.define(flags.DEFINE_list, "batch_sizes", "16,64", "The batch sizes to time.")
PRODUCTS = command.define(
    flags.DEFINE_enum, "products", "float32", ["float32", "bfloat16"], "For dvae and PyTorch alike."
)
PLAIN = command.define(flags.DEFINE_bool, "plain", True, "Also time JAX's own convolutions.")
AVX2 = command.define(flags.DEFINE_bool, "avx2", False, "Cap dvae and PyTorch alike at AVX2.")
ROUNDS = command.define(flags.DEFINE_integer, "rounds", 9, "Turns for each contender.", 1)
SECONDS = command.define(flags.DEFINE_float, "seconds", 1, "The length of a turn.", 0, 3600)
MEMORY = command.define(
    flags.DEFINE_list, "memory_steps", [], "Also train for so many steps, and give the peak memory."
)
JSON = command.define(flags.DEFINE_string, "json", None, "Also write every timing to this file.")


def counts(name: str, texts: list[str]) -> list[int]:
    if not all(text.isdecimal() and int(text) for text in texts):
        raise DvaeError(f"--{name} takes positive whole numbers, such as 16,64.")
    return list(map(int, texts))


def main() -> None:
    from experiments.studies.speed.avx2 import cap_at_avx2

    if AVX2.value:
        cap_at_avx2()

    from dvae.files import write_json
    from experiments.studies.speed.benchmark import as_text, benchmark, peak_memory

    sizes, lengths = counts(SIZES.name, SIZES.value), counts(MEMORY.name, MEMORY.value)
    if PRODUCTS.value != "float32" and NETWORK.value == "thesis":
        raise DvaeError("--products=bfloat16 goes with --network=light or conv. Add one.")
    timing = ROUNDS.value, SECONDS.value
    result = benchmark(NETWORK.value, sizes, *timing, PRODUCTS.value, PLAIN.value, AVX2.value)
    result["peak_memory"] = peak_memory(NETWORK.value, lengths)
    if JSON.value:
        write_json(JSON.value, result)
    print(as_text(result))
    suggest("train", network=NETWORK.value)


if __name__ == "__main__":
    command.run(main)
