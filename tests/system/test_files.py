import os

import pytest

from palmaug.system.files import read_json, to_json


@pytest.mark.parametrize("name", ["Zoë", b"Zo\xeb".decode("ascii", "surrogateescape"), r"C:\udca"])
def test_json_keeps_a_path_in_any_encoding(tmp_path, name):
    value = {"set": [f"data{os.sep}{name}"]}
    (tmp_path / "run.json").write_bytes(to_json(value))
    assert read_json(tmp_path / "run.json", dict[str, list[str]], "run") == value
