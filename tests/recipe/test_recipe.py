import pytest

from palmaug import PalmaugError
from palmaug.recipe.recipes import load, shipped


def test_every_shipped_recipe_loads_and_is_no_larger_than_the_papers():
    counts = {name: load(name).count for name in shipped()}
    assert all(counts.pop(name) <= 750 for name in ("robust", "any-angle", "open-set", "generated"))
    assert counts == {"paper": 750, "zhou2018": 750, "originals": 1, "tongji": 1, "polyu": 1, "iitd": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sizes = 3", "unknown key `sizes`"),
        ("[roi]\nsise = 3", "unknown key `sise` - at `roi`"),
        ('[roi]\nsize = "64"', "Expected `int`, got `str` - at `roi.size`"),
        ("[roi]\nsize = 4096", "roi.size"),
        ("[roi]\nside = nan", "roi.side"),
        ("size = " + "9" * 5000, "not valid TOML"),
        ("# nothing", "is empty"),
        ("[roi", "not valid TOML"),
        ('[[variants]]\nfamily = "gausian"', "gausian"),
        ('[[variants]]\nfamily = "gaussian"\nsigma = 3', "unknown key `sigma`"),
        ('[[variants]]\nfamily = "salt_pepper"\ndensity = [0.1, 36]', r"variants\[0\].density\[1\]"),
        ('[[variants]]\nfamily = "scale"\nfactor = { from = 1, to = 2 }', "needs a `step`"),
        ('[[variants]]\nfamily = "scale"\nfactor = { from = 2, to = 1, step = 1 }', "is above `to`"),
        ('[[variants]]\nfamily = "scale"\nfactor = { from = 1, to = 2, step = 0.000001 }', "limit of 10,000"),
        ('[[variants]]\nfamily = "chain"\nsteps = [{family = "lighting"}, {family = "shift"}]', "first steps"),
        ('[split]\nprotocol = "paper"', "never leaks"),
        ("[split]\ntrain = 0.8\ntest = 0.3", "add up to 1.1"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(PalmaugError, match=message):
        load(tmp_path / "mine.toml")


def test_a_mistyped_name():
    with pytest.raises(PalmaugError, match="did you mean 'zhou2018'"):
        load("Zhou")


def test_choices_in_any_letter_case(tmp_path):
    text = '[select]\nhand = "Right"\n[[variants]]\nfamily = "CHAIN"\nsteps = [{ family = "Shift" }]'
    (tmp_path / "mine.toml").write_text(text)
    recipe = load(tmp_path / "mine.toml")
    assert (recipe.select.hand, recipe.variants[0].steps[0].family) == ("right", "shift")


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[roi]\r\nsize = 32\r\n")
    recipe = load(tmp_path / "mine.toml")
    assert (recipe.name, recipe.roi.size) == ("mine", 32)
