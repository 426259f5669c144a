"""Any folder either gives the true palms and a split with no leak, or stops with advice that works."""

import os

import pytest
from pipeline.messy import build_as_advised, check, write_messy


@pytest.mark.parametrize("seed", range(int(os.environ.get("PALMAUG_TEST_FOLDERS", "16"))))
def test_a_messy_folder(seed, tmp_path):
    truth = write_messy(tmp_path / "src", seed)
    made, _ = build_as_advised(tmp_path / "src", tmp_path / "set", truth)
    assert len(made.photos) == len(truth)
    check(tmp_path / "set", made, truth)
