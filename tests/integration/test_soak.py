from tests.support.soak import Soak


def test_a_short_soak_loses_nothing(tmp_path):
    counts, _ = Soak(tmp_path, 12, kills=4, seed=0, most_seconds=400, trouble_seconds=2).run()
    assert counts["aborted associations"]
    assert counts["answers of Out of Resources"]
