"""The download, by the real pip and urllib, from folders that stand in for the package index and npm's registry."""

import hashlib
import io
import socket
import sys
import tarfile
import zipfile

import pytest

from palmaug.errors import PalmaugError
from palmaug.roi.landmarks import model_files, networks
from palmaug.roi.landmarks.model_files import DETECTOR, LANDMARKER, LICENCE, NPM_BUNDLE, NPM_PACKAGE

MODELS = {DETECTOR: bytes(range(256)) * 9145 + bytes(160), LANDMARKER: b"joints"}  # the first has the real one's length


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """An empty index and registry, and a models folder that does not exist yet."""
    (tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", (tmp_path / "index").as_uri())
    monkeypatch.setenv("PALMAUG_MODELS", str(tmp_path / "my models"))
    monkeypatch.setattr(model_files, "SHA256", {name: (hashlib.sha256(MODELS[name]).hexdigest(),) for name in MODELS})
    return tmp_path / "index"


def publish_wheel(index, models):
    with zipfile.ZipFile(index / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr("mediapipe-0.10.21.dist-info/LICENSE", "Apache")
        for name, data in models.items():
            wheel.writestr(f"mediapipe/modules/{name}", data)


def publish_npm(index, models):
    (index / NPM_PACKAGE).parent.mkdir(parents=True)
    bundle = b"Left\nRight\n" + models[DETECTOR] + b"another model"
    with tarfile.open(index / NPM_PACKAGE, "w:gz") as package:
        for name, data in ((NPM_BUNDLE, bundle), (LANDMARKER, models[LANDMARKER])):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            package.addfile(member, io.BytesIO(data))


def test_the_models_are_downloaded_once_announced_and_credited_whatever_pips_rules(index, monkeypatch, caplog):
    publish_wheel(index, MODELS)
    (index / "constraints.txt").write_text("mediapipe==1.0")
    (index / "pip.conf").write_text(f"[global]\nrequire-hashes = true\nconstraint = {index / 'constraints.txt'}")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(index / "pip.conf"))
    monkeypatch.setenv("PIP_REQUIRE_HASHES", "1")
    model_files.ensure()
    assert {name: model_files.read(name) for name in MODELS} == MODELS
    assert (model_files.folder() / LICENCE).read_bytes() == b"Apache"
    model_files.ensure()
    (announcement,) = caplog.messages
    assert "Apache-2.0" in announcement and "my models" in announcement


def test_a_wheel_with_another_model_gives_way_to_the_npm_package(index):
    publish_wheel(index, MODELS | {DETECTOR: b"another"})
    publish_npm(index, MODELS)
    model_files.ensure()
    assert {name: model_files.read(name) for name in MODELS} == MODELS


def test_without_a_network_the_error_names_that_and_nothing_is_left(index, monkeypatch):
    publish_npm(index, MODELS | {LANDMARKER: b"another"})
    monkeypatch.delenv("PIP_NO_INDEX")
    with socket.socket() as deaf:  # it never listens
        deaf.bind(("127.0.0.1", 0))
        for setting in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
            monkeypatch.setenv(setting, f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        monkeypatch.setenv("no_proxy", "*")
        with pytest.raises(PalmaugError, match=r"cannot reach .*npm.*pinned SHA-256.*PALMAUG_MODELS.*--finder outline"):
            model_files.ensure()
    assert not model_files.folder().exists()


def test_a_damaged_model_is_named_and_left_alone():
    model_files.folder().mkdir()
    for name, data in MODELS.items():
        (model_files.folder() / name).write_bytes(data[:-1])
    model_files.ensure()
    with pytest.raises(PalmaugError, match=f"{DETECTOR} is damaged"):
        model_files.read(DETECTOR)
    assert (model_files.folder() / DETECTOR).read_bytes() == MODELS[DETECTOR][:-1]


def test_without_litert_the_error_names_it_before_anything_is_downloaded(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(PalmaugError, match=r"needs the package ai-edge-litert.*--finder outline"):
        networks.load.__wrapped__(DETECTOR)
    assert not caplog.messages
