from helpers import write_crops
from PIL import Image
from sources.looking import PEOPLE, every

import palmaug
from palmaug.cli.summary import describe_plan, describe_set


def test_the_summary_shows_what_was_read(tmp_path):
    src = write_crops(tmp_path / "src", every("{}/{}_{}_1.png", PEOPLE, "LR", (1, 2)))
    Image.open(src / "bob/L_1_1.png").save(src / "bob/L_1_2.bmp")
    options = {"input": "roi", "pattern": "{subject}/{hand}_{session}_{capture}", "size": 16, "jobs": 1}
    planned = describe_plan(palmaug.build(src, tmp_path / "set", "originals", dry_run=True, **options))
    assert planned.count(": palm ") == 5
    assert "carl/R_2_1.png: palm carl_right, subject carl, hand right, session 2, capture 1" in planned

    palmaug.build(src, tmp_path / "set", "originals", **options)
    built = describe_set(tmp_path / "set")
    assert "anna/L_1_1.png: palm anna_left, subject anna, hand left, session 1, capture 1" in built
    assert "2 to 3 photos a palm, 3 subjects, 2 sessions" in built
    assert "1, each one capture with a photo that is nearly the same; bob/L_1_2.bmp goes with bob/L_1_1.png" in built
