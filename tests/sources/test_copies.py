import io

import numpy as np
import pytest
from helpers import encoded, texture
from PIL import Image
from sources.looking import column, look

from palmaug.sources.photos.copies import cells_of, join_copies, thumbnail
from palmaug.sources.source import Source
from palmaug.synthetic.hands import draw_hand


@pytest.fixture(scope="module")
def hands():
    return [draw_hand(1, capture)[0] for capture in (1, 2, 3)]


def saved(pixels, format="JPEG", factor=1.0, resample=Image.Resampling.LANCZOS, **options):
    image = Image.fromarray(pixels)
    image = image.resize((round(image.width * factor), round(image.height * factor)), resample)
    return np.asarray(Image.open(io.BytesIO(encoded(image, format, **options))))


def joined(pictures, palms, loads=None, **fields):
    sources = [
        Source(path=str(k), palm=palm, **{name: each[k] for name, each in fields.items()})
        for k, palm in enumerate(palms)
    ]

    def load(index):
        if loads is not None:
            loads.append(index)
        return pictures[index]

    return join_copies(sources, dict(enumerate(map(thumbnail, pictures))), load)


@pytest.mark.parametrize("shape", [(48, 64), (37, 53), (5, 3), (37, 53, 3)])
def test_a_thumbnails_cells_are_the_means_of_their_areas(shape):
    pixels = texture(80).ravel()[: np.prod(shape)].reshape(shape)
    grey = pixels @ [0.299, 0.587, 0.114] if len(shape) == 3 else pixels
    means = np.kron(grey, np.ones((16, 16))).reshape(16, shape[0], 16, shape[1]).mean(axis=(1, 3))
    assert np.abs(cells_of(thumbnail(pixels)) - means).max() < 0.2


@pytest.mark.parametrize(
    "options",
    [
        {"format": "PNG"},
        {"quality": 90},
        {"quality": 40},
        {"format": "WEBP"},
        {"factor": 0.5},
        {"factor": 0.3, "resample": Image.Resampling.NEAREST},
        {"factor": 1.3, "quality": 60},
    ],
    ids=str,
)
def test_a_copy_is_joined_to_its_photo_or_skipped_under_another_palm(hands, options):
    pictures = [*hands, saved(hands[1], **options)]
    assert [source.copy_of for source in joined(pictures, "aaaa")] == [None, None, None, "1"]
    assert [source.reason for source in joined(pictures, "aaab")] == [
        None, "under two palms: the same picture as 3", None, "under two palms: the same picture as 1",
    ]  # fmt: skip


def test_a_second_shot_that_barely_moved_is_no_copy(hands):
    assert [source.copy_of for source in joined([hands[0], np.roll(hands[0], 2, axis=1)], "aa")] == [None, None]


def test_pictures_without_coarse_structure_are_told_apart_by_their_detail():
    pictures = [np.tile(texture(32, 0), (16, 16)), np.tile(texture(32, 0).T, (16, 16))]
    assert all(source.ok for source in joined(pictures, "ab"))


def test_bands_are_no_copies_and_copies_by_name_join_those_by_pixels(hands):
    assert [each.copy_of for each in joined(hands[:1] * 2, "aa", band=["red", "nir"])] == [None, None]
    pictures = [hands[0], hands[1], saved(hands[1])]
    assert [each.copy_of for each in joined(pictures, "aaa", copy_of=[None, "0", None])] == [None, "0", "0"]


def test_copies_are_found_among_many_photos_without_looking_at_the_rest():
    pictures = [texture(16, seed) for seed in range(3000)]
    pictures += pictures[::100]
    loads = []
    sources = joined(pictures, "a" * 3000 + "ab" * 15, loads)
    assert sum(bool(source.copy_of) for source in sources) == 15
    assert sum(not source.ok for source in sources) == len(loads) == 30


def test_roboflows_copies_are_joined_by_name(tmp_path):
    one, two = (f"0001_m_l_01_jpg.rf.{digit * 32}.jpg" for digit in "1a")
    found = look(tmp_path, [f"train/{one}", f"valid/{two}", f"train/0001_m_l_02_jpg.rf.{'b' * 32}.jpg"])
    assert (found.layout, list(column(found, "copy_of").values())) == ("casia", [None, None, f"train/{one}"])
