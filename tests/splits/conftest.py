import pytest
from helpers import write_crops

import palmaug


@pytest.fixture
def build(tmp_path):
    """Builds a set of a small picture at each path, and of what lies in tmp_path/NAME-photos already."""

    def build(paths, recipe="originals", name="set", **options):
        src = write_crops(tmp_path / f"{name}-photos", paths)
        palmaug.build(src, tmp_path / name, recipe, input="roi", size=16, jobs=1, **options)
        return tmp_path / name

    return build


@pytest.fixture
def parts():
    """The part of each photo that a set streams, by its path."""

    def parts(set, split="default"):
        opened = {part: palmaug.open(set, split, part) for part in ("train", "val", "test")}
        return {data.manifest.sources[index].path: part for part, data in opened.items() for index in data.photos}

    return parts
