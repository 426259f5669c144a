"""The verification figures against scikit-learn, PyEER and plain counting."""

import runpy
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyeer import eer_stats
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from palmaug.evaluation import intervals, metrics, pairs
from palmaug.evaluation.pairs import AllPairs, Templates
from palmaug.matching.scores import dot_products


def templates(palms, photos, noise, seed=0, dimensions=24):
    """Whole numbers, so that every way of adding them gives the same scores, many of them tied."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(palms), photos)
    noises = noise * rng.uniform(0.5, 1.5, palms)[labels, None] * rng.normal(size=(len(labels), dimensions))
    vectors = (8 * (rng.normal(size=(palms, dimensions))[labels] + noises)).round().astype(np.float32)
    return Templates(vectors, labels, np.arange(len(labels)))


def plain_scores(probes, gallery=None):
    other = probes if gallery is None else gallery
    scores, same = probes.values @ other.values.T, probes.palms[:, None] == other.palms
    wanted = probes.captures[:, None] != other.captures
    wanted = np.triu(wanted) if gallery is None else wanted
    return scores[wanted & same].astype(float), scores[wanted & ~same].astype(float)


def figures(probes, gallery=None):
    return metrics.verification(AllPairs(dot_products, probes, gallery).count())


def reference_roc(genuine, impostor):
    truth = np.repeat([1, 0], [len(genuine), len(impostor)])
    false, true, _ = roc_curve(truth, np.concatenate([genuine, impostor]), drop_intermediate=False)
    along = np.arange(len(false))
    crossing = brentq(lambda at: np.interp(at, along, false + true - 1), 0, along[-1])
    return false, true, 100 * np.interp(crossing, along, false)


def assert_as_scikit_learn(found, genuine, impostor):
    false, true, eer = reference_roc(genuine, impostor)
    assert (found["genuine_pairs"], found["impostor_pairs"]) == (len(genuine), len(impostor))
    assert found["eer"] == pytest.approx(eer, abs=1e-6)
    assert found["eer_interval"][0] <= found["eer"] <= found["eer_interval"][1]
    for far, tar in found["tar"].items():
        assert tar == pytest.approx(100 * true[false <= float(far)].max())
    assert found["eer_interval"][0] >= 0 and found["eer_interval"][1] <= 100
    roc, bars = found["roc"], found["histograms"]
    assert roc.false_accepts == pytest.approx([100 * np.mean(impostor >= at) for at in roc.thresholds])
    assert roc.true_accepts == pytest.approx([100 * np.mean(genuine >= at) for at in roc.thresholds])
    edges = [-np.inf, *bars.edges[1:-1], np.inf]
    assert [bars.genuine, bars.impostor] == [np.histogram(kind, edges)[0].tolist() for kind in (genuine, impostor)]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(-3, 3)), min_size=1, max_size=25))
def test_tiny_sets_full_of_ties_and_shared_captures(rows):
    palms, captures, values = np.array(sorted(rows)).T
    some = Templates(values[:, None].astype(np.float32), palms, 3 * palms + captures)
    genuine, impostor = plain_scores(some)
    if len(genuine) and len(impostor):
        assert_as_scikit_learn(figures(some), genuine, impostor)
    else:
        assert AllPairs(dot_products, some).count() is None


@pytest.mark.parametrize("with_gallery", [False, True])
def test_blocks_cover_every_pair_once(monkeypatch, with_gallery):
    monkeypatch.setattr(pairs, "BLOCK_ROWS", 7)
    monkeypatch.setattr(pairs, "BLOCK_COLUMNS", 16)
    every = templates(8, 30, 1.5)
    later = (every.captures % 3 > 0) & (every.palms != 2)  # palm 2 is not tested, and palm 5 not enrolled
    sides = (every[later], every[~later & (every.palms != 5)]) if with_gallery else (every,)
    genuine, impostor = plain_scores(*sides)
    assert_as_scikit_learn(figures(*sides), genuine, impostor)
    counts = AllPairs(dot_products, *sides).count()
    assert counts.genuine.worst.scores.tolist() == sorted(genuine)[:100]
    assert counts.impostor.worst.scores.tolist() == sorted(impostor)[::-1][:100]


def test_the_figures_equal_pyeers():
    some = templates(40, 10, 1.0)
    found, (genuine, impostor) = figures(some), plain_scores(some)
    _, fmr, fnmr = eer_stats.calculate_roc(genuine, impostor)
    _, low, high, _ = eer_stats.get_eer_values(fmr, fnmr)
    assert found["eer"] == pytest.approx(50 * (low + high), abs=100 / len(genuine))
    assert list(found["tar"]) == ["1e-2", "1e-3", "1e-4"]  # 78,000 impostor pairs
    assert found["tar"]["1e-2"] == pytest.approx(100 - 100 * eer_stats.get_fmr_op(fmr, fnmr, 0.01)[1], abs=0.2)
    moments = genuine.mean(), genuine.std(), impostor.mean(), impostor.std()
    assert found["d_prime"] == pytest.approx(eer_stats.get_decidability_value(*moments))


def test_the_resamples_vary_as_those_of_the_palms_with_all_their_pairs():
    some, rng, drawn = templates(40, 6, 1.0), np.random.default_rng(1), []
    rows, columns = np.triu_indices(len(some), 1)
    first, second, scores = some.palms[rows], some.palms[columns], (some.values @ some.values.T)[rows, columns]
    order = np.argsort(-scores)
    first, second, same = first[order], second[order], (first == second)[order]
    for _ in range(400):
        times = np.bincount(rng.integers(40, size=40), minlength=40)
        false, true = ((times[first] * weights).cumsum() for weights in (times[second] * ~same, same))
        false, true = false / false[-1], true / true[-1]
        drawn.append((np.maximum(false, 1 - true).min(), true[false <= 0.01][-1]))
    found = figures(some)
    limits = [found["eer_interval"], found["tar_intervals"]["1e-2"]]
    for (low, high), plain in zip(limits, 100 * np.percentile(drawn, [2.5, 97.5], axis=0).T, strict=True):
        assert 0.95 * np.ptp(plain) < high - low < 1.4 * np.ptp(plain)
        assert (low + high) / 2 == pytest.approx(plain.mean(), abs=0.2 * np.ptp(plain))


def test_intervals_hold_a_small_rate_whose_errors_come_in_lumps(request, monkeypatch):
    """Resampling alone holds it in about half of such tests."""
    monkeypatch.setattr(intervals, "RESAMPLES", 100)
    simulation = runpy.run_path(request.config.rootpath / "benchmarks/intervals.py")
    truth, rng = simulation["true_rates"]("palms differ", 0.62, 50_000)[0], np.random.default_rng(0)
    limits = np.array(
        [figures(simulation["made_up"]("palms differ", 0.62, 25, 8, rng))["eer_interval"] for _ in range(50)]
    )
    assert 0.1 < truth < 0.6 and np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])) >= 0.9
    assert np.median(limits[:, 1]) < 2.5 and 0 < np.mean(limits[:, 0] == 0) < 1


def test_a_perfect_result_still_has_an_interval():
    found = figures(Templates(np.repeat(np.eye(12, dtype=np.float32), 3, 0), np.arange(36) // 3, np.arange(36)))
    assert (found["eer"], found["tar"], found["d_prime"]) == (0, {"1e-2": 100}, None)
    assert found["eer_interval"][1] > 5 and found["tar_intervals"]["1e-2"][0] < 95 and found["threshold"] == 0.5


def test_memory_does_not_grow_with_the_pairs_even_if_half_are_genuine(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_GENUINE_THRESHOLDS", 5000)
    few = templates(2, 300, 3.0)
    assert figures(few)["eer"] == pytest.approx(reference_roc(*plain_scores(few))[2], abs=0.1)
    many = templates(2, 3000, 3.0)
    tracemalloc.start()
    counts = AllPairs(dot_products, many).count()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(kind.total for kind in counts[:2]) == 17_997_000 > peak  # under a byte a pair
