"""Embed the dictionary with the default encoder, and save the vectors that ship with dvae.

Run it in a checkout after any change to the dictionary. It resumes if it is stopped. Example:

  python -m experiments.embed_dictionary
"""

from experiments._command import Command

command = Command(__doc__)


def main() -> None:
    from dvae.concepts.words.dictionary import VECTORS_FILE, write_vectors
    from dvae.models.words.encoder import Encoder
    from dvae.networks.precision import fastest_precision

    count = write_vectors(Encoder(precision=fastest_precision()))
    print(f"{VECTORS_FILE} holds {count:,} phrases in {VECTORS_FILE.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    command.run(main)
