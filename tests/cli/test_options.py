"""What holds for every command."""

import json
import os
import sys

import pytest
from helpers import write_crops

import palmaug
from palmaug import PalmaugError
from palmaug.cli import app

ASCII = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build --src A --src B --out C", r"--src is given 2 times.*palmaug\.open"),
        ("roi --src=A --out C --src B", "--src is given 2 times"),
        ("split A --protocol photo --seed 1 --seed 2", "--seed is given 2 times"),
        ("export A --out B --family x --family y --variants --variants", "A is not a set"),
    ],
)
def test_a_value_is_never_dropped_for_a_later_one(line, message):
    with pytest.raises(PalmaugError, match=message):
        app(line.split())


@pytest.mark.skipif(sys.platform != "linux", reason="only there may a name be any bytes")
def test_a_latin_1_folder_and_an_ascii_locale(tmp_path, cli):
    home = tmp_path / os.fsdecode("Andr\u00e9".encode("latin-1"))
    rows = [f"Zoë/{n}.png,Zoë,{session}" for n, session in enumerate(["été", "hiver"])]
    src = write_crops(home / "src", [row.split(",")[0] for row in rows])
    (home / "labels.csv").write_text("\n".join(["path,palm,session", *rows]), encoding="utf-8")
    palmaug.build(src, home / "set", "originals", input="roi", labels=home / "labels.csv", train_session="été", jobs=1)

    def run(command, *options, ok=True):
        return cli(command, home / "set", *options, env=ASCII, ok=ok)

    assert "été" in json.loads(run("info", "--json").stdout)["splits"]["default"]["notes"][0]
    run("split", "--protocol", "session", "--train-session", "été", "--csv", home / "split.csv")
    assert (home / "split.csv").read_text("utf-8") == "path,part\nZoë/0.png,train\nZoë/1.png,test\n"
    run("preview", "--out", home / "sheet.png", "--photo", "Zoë/1.png")
    assert "inside the source folder" in run("export", "--out", src / "files", ok=False).stderr
    run("export", "--out", home / "files")
    assert (home / "files/test.txt").read_bytes() == os.fsencode(home / "files/test/0001_0002.bmp") + b" 0\n"
