import dvae
from experiments.studies.study_load import load_row


def test_a_killed_server_has_every_acknowledged_answer_once(tmp_path):
    dvae.train(tmp_path, model="pca", data="chairs:count=100", image_size=32, latents=4)
    _, acknowledged, lost, twice, *_ = load_row(str(tmp_path), 20, 3, 0)
    assert (lost, twice) == ("0", "0")
    assert int(acknowledged) > 0
