import numpy as np

from dvae.tables.items import ItemTable, Wording
from experiments.studies.words.findings import Noise, conditions, firm


def table(features):
    levels = 10 * features[:, :6].argsort(axis=0).argsort(axis=0) // len(features)
    columns = {f"x{k}": tuple(map(str, own)) for k, own in enumerate(levels.T)}
    wordings = {name: Wording("levels", high=name, id=name, levels=10) for name in columns}
    ids = tuple(map(str, range(len(features))))
    return ItemTable(ids, columns, wordings=wordings, features=features)


def test_every_kind_of_noise_gives_a_guess_and_nothing_firm():
    random = np.random.default_rng(0)
    crops = np.repeat(random.normal(size=(30, 128)), 4, 0) + random.normal(0, 0.2, (120, 128))
    kinds = Noise(table(random.normal(size=(300, 128))), table(crops)).kinds()
    results = [trial(random) for trial in kinds.values()]
    assert len(results) == 8
    assert any(map(conditions, results))
    assert not any(map(firm, results))
