import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import palmaug
from palmaug.learn.models.compcode import CompCode, CompCodeSettings
from palmaug.matching import codes
from palmaug.matching.competitive import responses

SEEDS = st.integers(0, 2**32)


def shifted(cells, down, across):
    """out[y, x] = cells[y + down, x + across], and 0 beyond the edge."""
    return np.pad(cells, ((0, 0), (8, 8), (8, 8)))[:, 8 + down : 40 + down, 8 + across : 40 + across]


def shifts(reach):
    return list(itertools.product(range(-reach, reach + 1), repeat=2))


def matcher(size=128):
    return CompCode(CompCodeSettings(), 2, size)


def line(degrees, size):
    """A dark line through the centre of cell (15, 15)."""
    y, x = (np.mgrid[:size, :size] + 0.5) * 128 / size - 62
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    return np.uint8(200 - 100 * np.exp(-(across**2) / 18))


@settings(max_examples=20)
@given(SEEDS, st.integers(0, 8))
def test_distance_is_the_least_share_of_differing_bits(seed, reach):
    probe, held = np.random.default_rng(seed).random((2, 3, 32, 32)) < 0.5
    expected = min(
        (shifted(probe, *shift) != held)[shifted(np.ones_like(probe), *shift)].mean() for shift in shifts(reach)
    )
    assert codes.least_distances(codes.pack(probe[None]), codes.pack(held[None]), reach) == pytest.approx(expected)


def test_every_code_of_a_long_gallery_finds_its_shifted_self():
    bits = np.random.default_rng(0).random((codes.STRIP + 37, 3, 32, 32)) < 0.5
    distances = codes.least_distances(codes.pack(np.roll(bits, (2, -1), (2, 3))), codes.pack(bits), 2)
    assert np.array_equal(distances == 0, np.eye(len(bits), dtype=bool))


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 5))
def test_elastic_similarity_lets_each_block_stray_by_a_cell(seed, reach):
    rng = np.random.default_rng(seed)
    cells = rng.integers(-1, 2, (4, 3, 32, 32))
    packed = codes.pack(np.concatenate([cells > 0, cells != 0], 1))
    picks = rng.integers(1, 4, (1, 2))
    for held, found in zip(cells[picks[0]], codes.elastic_similarity(packed[:1], packed, picks, reach)[0], strict=True):
        block = {at: (shifted(cells[0], *at) * held).reshape(3, 4, 8, 4, 8).sum((0, 2, 4)) for at in shifts(reach)}
        best = max(np.max([block[y + v, x + u] for v, u in shifts(1)], 0).sum() for y, x in shifts(reach - 1))
        assert found == pytest.approx(best / np.linalg.norm(cells[0]) / np.linalg.norm(held))


@pytest.mark.parametrize("probes", [1, 2, 11])
def test_any_number_of_cores_gives_the_same_scores(monkeypatch, probes):
    rng = np.random.default_rng(0)
    packed, picks = codes.pack(rng.random((11, 6, 32, 32)) < 0.5), rng.integers(-1, 11, (probes, 5))

    def scores():
        plain = packed[:, : codes.PLANES].copy()
        distances = codes.least_distances(plain[:probes], plain, 2)
        return np.hstack([distances, codes.elastic_similarity(packed[:probes], packed, picks, 2)])

    alone = scores()
    monkeypatch.setattr(codes, "THREAD_PAIRS", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert np.array_equal(scores(), alone)


def test_responses_are_those_of_a_plain_gabor_filter_without_its_mean():
    image = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    found = responses(image[None])[0]
    for (row, column), step in itertools.product([(0, 0), (15, 9), (31, 2)], range(6)):
        y, x = np.mgrid[:128, :128] - np.array([4 * row + 1.5, 4 * column + 1.5])[:, None, None]
        bell = np.exp(-(x**2 + y**2) / (2 * 5.6179**2)) * (np.maximum(abs(x), abs(y)) <= 3 * 5.6179)
        wave = np.cos(2 * np.pi * 0.0916 * (x * np.cos(step * np.pi / 6) + y * np.sin(step * np.pi / 6)))
        expected = np.average(image * (wave - np.average(wave, weights=bell)), weights=bell)
        assert found[step, row, column] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("size", [64, 128, 150])
def test_bits_differ_by_the_angle_between_two_lines(size):
    packed = matcher(size).embed(np.stack([line(30 * step, size) for step in range(6)]))
    centre = (packed[:, :, 1, 1] >> np.uint64(63)).astype(int)  # cell (15, 15), which every line crosses
    for first, second in itertools.product(range(6), repeat=2):
        assert abs(centre[first] - centre[second]).sum() == min((first - second) % 6, (second - first) % 6)


def test_it_knows_new_photos(shards, tmp_path):
    result = palmaug.evaluate(palmaug.train(shards, "compcode", tmp_path / "run"), "originals")
    assert (result.accuracy, result.eer) == (100, 0)


def test_it_needs_no_extra(shards, tmp_path):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'sklearn', 'skimage', 'matplotlib']))\n"
        "import palmaug\n"
        "print(palmaug.evaluate(palmaug.train(sys.argv[1], 'compcode', sys.argv[2]), 'originals').accuracy)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, shards, tmp_path / "run"], text=True)
    assert float(printed) == 100


def test_all_pairs_are_matched_one_way_round_or_the_other():
    packed = codes.pack(np.random.default_rng(0).random((codes.ELASTIC_STRIP * 2 + 9, 6, 32, 32)) < 0.5)
    one_way = codes.elastic_similarity(packed, packed, np.indices((len(packed),) * 2)[1].copy(), 2)
    found = codes.symmetric_similarity(packed, packed, 2)
    assert np.array_equal(found, found.T) and not np.array_equal(one_way, one_way.T)
    assert ((found == one_way) | (found == one_way.T)).all()
    assert np.array_equal(codes.symmetric_similarity(packed[5:6], packed[200:], 2), found[5:6, 200:])
