"""The download, by the real pip from a folder that stands in for the package index."""

import zipfile

import pytest

from palmaug.errors import PalmaugError
from palmaug.roi.finders import prepare
from palmaug.roi.landmarks import model_files
from palmaug.roi.landmarks.model_files import DETECTOR, SHA256


@pytest.fixture
def models():
    model_files.ensure()
    return {name: model_files.read(name) for name in SHA256}


@pytest.fixture
def index(models, tmp_path, monkeypatch):
    """An empty index, and a models folder that does not exist yet."""
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    monkeypatch.setenv("PALMAUG_MODELS", str(tmp_path / "my models"))
    return tmp_path / "index"


def publish(index, models):
    with zipfile.ZipFile(index / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr("mediapipe-0.10.21.dist-info/LICENSE", "Apache")
        for name, data in models.items():
            wheel.writestr(f"mediapipe/modules/{name}", data)


def test_the_models_are_downloaded_once_and_credited(index, models):
    publish(index, models)
    model_files.ensure()
    assert {name: model_files.read(name) for name in SHA256} == models
    assert (model_files.folder() / "mediapipe-LICENSE.txt").read_bytes() == b"Apache"
    next(index.iterdir()).unlink()
    model_files.ensure()  # would fail, if it asked the index again
    (note,) = prepare("landmarks")
    assert "Apache-2.0" in note and "my models" not in note


def test_without_an_index_the_error_says_what_to_do(index):
    with pytest.raises(PalmaugError, match=r"could not be downloaded .*pip download.*PALMAUG_MODELS.*--finder outline"):
        model_files.ensure()
    assert not model_files.folder().exists()


def test_a_wheel_with_another_model_leaves_nothing(index, models):
    publish(index, models | {DETECTOR: models[DETECTOR] + b"\0"})
    with pytest.raises(PalmaugError, match="pinned SHA-256"):
        model_files.ensure()
    assert not model_files.folder().exists()


def test_a_damaged_model_is_named_and_left_alone(index, models):
    model_files.folder().mkdir()
    for name, data in models.items():
        (model_files.folder() / name).write_bytes(data[:-1])
    model_files.ensure()
    with pytest.raises(PalmaugError, match=f"{DETECTOR} is damaged"):
        model_files.read(DETECTOR)
    assert (model_files.folder() / DETECTOR).read_bytes() == models[DETECTOR][:-1]
