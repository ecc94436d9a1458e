from experiments.studies.photo_scale import measure_photographs
from experiments.studies.table_scale import measure_tables


def test_every_layout_of_ratings_is_read_whole(tmp_path):
    costs = dict(measure_tables(people=3, repeats=1, scratch=tmp_path))
    assert len(costs) == 3
    assert all(cost.resident_bytes >= cost.anonymous_bytes > 0 for (cost,) in costs.values())


def test_explain_is_measured_on_photographs(tmp_path):
    ((count, (cost,)),) = measure_photographs([30], 1, None, tmp_path)
    assert (count, cost.resident_bytes > 1e8) == (30, True)
