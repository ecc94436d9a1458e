import subprocess
import sys
from pathlib import Path

import pytest

from dvae.models.interface import Generative
from dvae.models.table import MODELS, build_model, capabilities


@pytest.mark.parametrize("name", MODELS)
def test_the_table_says_truly_whether_a_model_draws(name):
    side = capabilities(name).preparation.get("image_size", 32)
    model = build_model(name, {}, (side, side, 3))
    assert capabilities(name).may_draw == isinstance(model, Generative)


def test_what_a_model_can_do_is_known_without_jax():
    program = (
        "import sys, dvae.concepts.encode; from dvae.models.table import capabilities;"
        "assert capabilities('words').takes_phrases and not capabilities('mine').takes_phrases;"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)
