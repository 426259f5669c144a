"""Galleries and probes, strangers, any matcher and lists of pairs, each against a plain count."""

import shutil

import numpy as np
import pytest
from evaluation.evaluated import coarse, eer, everything
from PIL import Image
from sklearn.metrics.pairwise import cosine_similarity

import palmaug
from palmaug import PalmaugError
from palmaug.evaluation import recognisers


def build(rois, folder, rows, header, **options):
    folder.mkdir(exist_ok=True)
    (folder / "labels.csv").write_text("\n".join([header, *rows]))
    options = {"input": "roi", "size": 32, "jobs": 1} | options
    palmaug.build(rois, folder / "set", "originals", labels=folder / "labels.csv", **options)
    return folder / "set"


def in_bands(rois, folder, bands):
    """Photos 0 and 1 stand for two bands of one capture, and so do 2 and 3, and so on."""
    rows = [f"palm-{p}/{k}.png,p{p},{k // 2},{(460, 940)[k % 2]}" for p in range(8) for k in range(8) if k % 2 in bands]
    src = folder / "src"
    for row in rows:
        path = row.split(",")[0]
        (src / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(rois / path, src / path)
    return build(src, folder, rows, "path,palm,capture,band")


@pytest.fixture(scope="module")
def bands(drawn_rois, tmp_path_factory):
    return in_bands(drawn_rois, tmp_path_factory.mktemp("bands"), (0, 1))


def plain_count(probes, gallery):
    """The scores, which pairs are of one palm, and which may be compared."""
    (a, _, ours), (b, _, theirs) = everything(probes), everything(gallery)
    same = np.array([[one.palm == other.palm for other in theirs] for one in ours])
    same_shot = np.array(
        [[(one.session, one.capture) == (other.session, other.capture) for other in theirs] for one in ours]
    )
    return cosine_similarity(a, b), same, ~(same & same_shot)


def assert_as_counted(result, probes, gallery):
    scores, same, wanted = plain_count(probes, gallery)
    assert (result.pairs, result.genuine_pairs) == (wanted.sum(), (wanted & same).sum())
    assert result.eer == eer(scores[wanted], same[wanted])
    hits = same[np.arange(len(same)), np.where(wanted, scores, -1).argmax(1)]
    assert result.accuracy == pytest.approx(100 * hits[same.any(1)].mean())


def test_one_band_against_another_never_compares_within_a_capture(bands):
    day, night = (palmaug.open(bands, select={"band": band}) for band in ("460", "940"))
    result = palmaug.evaluate(coarse, on=night, gallery=day)
    assert_as_counted(result, night, day)
    assert (result.pairs, result.conditions) == (32 * 31, ["band 940", "gallery band 460"])
    assert result == palmaug.evaluate(coarse, on=bands, select={"band": 940}, gallery={"band": 460})


def test_rank_1_cannot_lean_on_the_probes_own_capture(bands):
    """A model that knows only which capture an image is of names nobody."""
    data = palmaug.open(bands)
    images, _ = data[:]
    vectors = np.random.default_rng(0).normal(size=(32, 64)).repeat(2, 0)
    known = {image.tobytes(): vector for image, vector in zip(images, vectors, strict=True)}
    for gallery in ({"band": 460}, data):
        result = palmaug.evaluate(lambda some: np.array([known[x.tobytes()] for x in some]), on=data, gallery=gallery)
        assert result.accuracy < 40


def test_two_sets_join_by_their_palms_names_and_share_their_captures(bands, drawn_rois, tmp_path):
    day, night = (in_bands(drawn_rois, tmp_path / str(band), [band]) for band in (0, 1))
    result, whole = palmaug.evaluate(coarse, on=night, gallery=day), {"on": bands, "select": {"band": 940}}
    expected = palmaug.evaluate(coarse, gallery={"band": 460}, **whole)
    assert (result.pairs, result.eer, result.cmc) == (expected.pairs, pytest.approx(expected.eer), expected.cmc)
    some = palmaug.open(day, palms=[7, 2, 5])
    assert_as_counted(palmaug.evaluate(coarse, on=night, gallery=some), palmaug.open(night), some)


def test_two_sessions_built_apart_may_number_their_captures_alike(drawn_rois, tmp_path):
    sets = []
    for session in (0, 1):
        src = tmp_path / f"src{session}"
        for p in range(session, 5):  # so the labels differ too
            (src / f"p{p}").mkdir(parents=True)
            for k in range(2):
                shutil.copy(drawn_rois / f"palm-{p}/{2 * session + k}.png", src / f"p{p}/{k}.png")
        palmaug.build(src, tmp_path / f"s{session}", "originals", input="roi", pattern="{palm}/{capture}.png", jobs=1)
        sets.append(tmp_path / f"s{session}")
    result = palmaug.evaluate("compcode", on=sets[1], gallery=sets[0])
    assert (result.pairs, result.genuine_pairs, result.accuracy, result.gallery_palms) == (8 * 10, 16, 100, 5)
    assert "number their captures alike" in result.notes[0]


def test_sets_that_name_their_palms_otherwise_are_refused(people, drawn_rois, tmp_path):
    rows = [f"palm-{p}/{k}.png,p{(p + 1) % 8}" for p in range(8) for k in range(8)]
    with pytest.raises(PalmaugError, match="name their palms alike"):
        palmaug.evaluate(coarse, on=people, gallery=build(drawn_rois, tmp_path, rows, "path,palm"))
    with pytest.raises(PalmaugError, match="no tested palm is in the gallery"):
        palmaug.evaluate(coarse, on=palmaug.open(people, palms=[0, 1]), gallery=palmaug.open(people, palms=[2, 3]))


def test_a_selection_of_a_closed_splits_test_part_keeps_its_gallery_and_scenario(people):
    result = palmaug.evaluate(coarse, on=people, part="test", select={"session": 2})
    plain = palmaug.evaluate(coarse, on=people, part="test")
    assert (result.scenario, result.pairs, result.eer) == ("closed set", plain.pairs, plain.eer)


def test_strangers_get_the_open_set_figures_and_stay_out_of_rank_1(people):
    probes, gallery = palmaug.open(people), palmaug.open(people, palms=[1, 4, 6], select={"session": 1})
    result = palmaug.evaluate(coarse, on=probes, gallery=gallery)
    assert_as_counted(result, probes, gallery)
    scores, same, wanted = plain_count(probes, gallery)
    scores, mated = np.where(wanted, scores, -1), same.any(1)
    best, right = scores.max(1), same[np.arange(64), scores.argmax(1)]
    allowed = [at for at in [*best, np.inf] if np.mean(best[~mated] >= at) <= 0.1]
    expected = max(100 * np.mean((right & (best >= at))[mated]) for at in allowed)
    assert result.tpir == {"1e-1": pytest.approx(expected)} and 0 < expected < result.accuracy
    assert result.tpir_intervals["1e-1"][0] < expected < result.tpir_intervals["1e-1"][1]
    assert (result.palms, result.photos, result.stranger_palms, result.strangers) == (3, 24, 5, 40)
    assert result.cmc[-1] == 100 and "TPIR % at 1e-1" in palmaug.table(result)
    assert palmaug.evaluate(coarse, on=people).tpir == {}


def test_the_threshold_and_the_worst_pairs(people):
    data = palmaug.open(people)
    result, (scores, same, wanted) = palmaug.evaluate(coarse, on=data), plain_count(data, data)
    wanted, paths = np.triu(wanted), [source.path for source in everything(data)[2]]
    for rate in (
        np.mean(scores[wanted & same] < result.threshold),
        np.mean(scores[wanted & ~same] >= result.threshold),
    ):
        assert 100 * rate == pytest.approx(result.eer, abs=100 / result.genuine_pairs)
    for pairs, kind, sign in zip(result.worst(20), (same, ~same), (1, -1), strict=True):
        assert [sign * pair.score for pair in pairs] == pytest.approx(np.sort(sign * scores[wanted & kind])[:20])
        for pair in pairs:
            at = tuple(map(paths.index, pair.paths))
            assert kind[at] and scores[at] == pytest.approx(pair.score)
    with pytest.raises(PalmaugError, match="100 worst"):
        result.worst(101)


def bits(images):
    return images[:, 2::4, 2::4] > np.median(images, (1, 2), keepdims=True)


def agreement(a, b):
    return (a[:, None] == b).sum((2, 3))


def test_a_function_that_compares_codes_is_called_in_small_blocks(people, monkeypatch):
    monkeypatch.setattr(recognisers, "BLOCK_NUMBERS", 64 * 10 * 10)
    shapes = set()

    def match(a, b):
        shapes.add((len(a), len(b), a.dtype.name, a.shape[1:]))
        scores, a[:], b[:] = agreement(a, b), 0, 0  # it may spoil what it is given
        return scores

    data = palmaug.open(people)
    result, (_, same, wanted) = palmaug.evaluate(bits, on=data, compare=match), plain_count(data, data)
    scores, wanted = agreement(*[bits(data[:].images)] * 2), np.triu(wanted)
    assert result.eer == eer(scores[wanted], same[wanted]) and max(shapes) == (10, 10, "bool", (8, 8))


def test_codes_may_be_tensors_or_of_differing_lengths(people):
    import torch

    expected = palmaug.evaluate(bits, on=people, compare=agreement).eer
    tensors = {"compare": lambda a, b: a.eq(b[:, None]).sum((2, 3)).T}
    assert palmaug.evaluate(lambda images: torch.tensor(bits(images)), on=people, **tensors).eer == expected
    sets = {"compare": lambda a, b: [[64 - len(one ^ other) for other in b] for one in a]}
    assert (
        palmaug.evaluate(lambda x: [set(np.flatnonzero(each)) for each in bits(x)], on=people, **sets).eer == expected
    )


@pytest.mark.parametrize(
    ("compare", "message"),
    [
        (lambda a, b: (a == b).sum((1, 2)), "a score for each pair"),
        (lambda a, b: agreement(a, b) / agreement(a, b).sum(1, keepdims=True), "same pair in two batches"),
        (lambda a, b: np.where(agreement(a, b) > 40, 1, np.nan), "NaN"),
    ],
)
def test_a_compare_that_would_give_wrong_figures_is_refused(people, compare, message):
    with pytest.raises(PalmaugError, match=message):
        palmaug.evaluate(bits, on=people, compare=compare)


def test_distances_in_place_of_scores_are_pointed_out(people):
    assert "negate" in palmaug.evaluate(bits, on=people, compare=lambda a, b: -agreement(a, b)).caveat


@pytest.mark.parametrize(
    "stored",
    [
        lambda scores: scores,
        lambda scores: scores + 1e9,
        lambda scores: np.triu(scores, 1),
        lambda scores: np.where(np.tri(64, k=-1), scores, np.nan),
    ],
    ids=["whole", "large offset", "upper triangle", "lower triangle"],
)
def test_a_matrix_of_scores_gives_its_functions_figures(people, tmp_path, stored):
    data, order = palmaug.open(people), np.random.default_rng(0).permutation(64)
    codes, paths = bits(data[:].images)[order], np.array([source.path for source in everything(data)[2]])[order]
    np.savez(tmp_path / "scores.npz", paths=paths, scores=stored(agreement(codes, codes)))
    result, expected = (
        palmaug.evaluate(tmp_path / "scores.npz", on=data),
        palmaug.evaluate(bits, on=data, compare=agreement),
    )
    assert (result.eer, result.tar, result.cmc) == (pytest.approx(expected.eer), expected.tar, expected.cmc)


def test_a_path_that_fits_a_photo_in_each_of_two_sets_is_refused(people, drawn_rois, tmp_path):
    for p in range(2):
        (tmp_path / f"src/palm-{p}").mkdir(parents=True)
        Image.open(drawn_rois / f"palm-{p}/0.png").rotate(9).save(tmp_path / f"src/palm-{p}/0.png")
    other = build(tmp_path / "src", tmp_path, [f"palm-{p}/0.png,p{p}" for p in range(2)], "path,palm")
    vectors, _, sources = everything(palmaug.open(people))
    np.savez(tmp_path / "net.npz", paths=[source.path for source in sources], vectors=vectors)
    with pytest.raises(PalmaugError, match="each of the two sets"):
        palmaug.evaluate(tmp_path / "net.npz", on=people, gallery=other)


LISTED = np.random.default_rng(0).integers(24, size=(150, 2))


def listed_paths(pairs=LISTED):
    return [[f"palm-{photo // 8}/{photo % 8}.png" for photo in pair] for pair in pairs]


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "{},{}\n"),
        ("\ufeffThe published pairs\r\n\r\nfirst;second;same\r\n", '"C:\\data\\{}";{};{same}\r\n'),
        ("# pairs\n", "{same}  /data/{} ./{}\n\n"),
    ],
)
def test_a_list_of_pairs_gives_the_figures_of_those_alone(people, tmp_path, head, line):
    data, (first, second) = palmaug.open(people), LISTED.T
    scores, same, wanted = (matrix[first, second] for matrix in plain_count(data, data))
    lines = [line.format(*paths, same=int(own)) for paths, own in zip(listed_paths(), same, strict=True)]
    (tmp_path / "pairs.csv").write_bytes("".join([head, *lines]).encode())
    vectors, _, sources = everything(palmaug.open(people, palms=range(3)))
    np.savez(tmp_path / "listed.npz", paths=[source.path for source in sources], vectors=vectors)
    for model in (coarse, tmp_path / "listed.npz"):
        result = palmaug.evaluate(model, on=data, pair_list=tmp_path / "pairs.csv")
        assert (result.pairs, result.palms, result.accuracy) == (wanted.sum(), 3, None)
        assert result.eer == eer(scores[wanted], same[wanted])
    assert "pairs in pairs.csv" in palmaug.table(result) and "EER" in palmaug.learn.report.describe(result)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("palm-0/0.png,palm-9/0.png", "line 2.*fits no photo"),
        ("palm-0/0.png,3.png", "line 2.*or several"),
        ("palm-0/0.png", "line 2.*not two paths"),
        ("palm-0/0.png,palm-1/0", "line 2.*not two paths"),
        ("palm-0/0.png,palm-1/0.png,1", "line 2.*disagrees"),
        ("palm-0/0.png,palm-7/0.png", "line 2.*not a tested photo"),
        ("", "a pair of two palms"),
    ],
)
def test_a_wrong_list_of_pairs_is_refused_with_its_line(people, tmp_path, line, message):
    (tmp_path / "pairs.csv").write_text(f"palm-0/2.png,palm-0/3.png\n{line}\n")
    with pytest.raises(PalmaugError, match=message):
        palmaug.evaluate(coarse, on=palmaug.open(people, palms=range(3)), pair_list=tmp_path / "pairs.csv")


@pytest.fixture(scope="module")
def with_refusals(drawn_rois, tmp_path_factory):
    """Of 4 palms × 6 photos, one palm's all and two of another's second session are blank. One file is cut."""
    folder = tmp_path_factory.mktemp("refusals")
    src = shutil.copytree(drawn_rois, folder / "src", ignore=shutil.ignore_patterns("palm-[4-7]", "[67].png"))
    for level, path in enumerate([*src.glob("palm-3/*"), src / "palm-0/4.png", src / "palm-0/5.png"]):
        Image.new("L", (64, 64), level).save(path)
    (src / "palm-1/6.png").write_bytes((drawn_rois / "palm-1/6.png").read_bytes()[:200])
    rows = [
        f"{path.relative_to(src).as_posix()},{path.parent.name},{1 + (path.stem > '2')}" for path in src.glob("*/*")
    ]
    return build(src, folder, rows, "path,palm,session")


@pytest.mark.parametrize(
    ("selection", "refused", "photos"),
    [({}, 8, 24), ({"part": "test"}, 8, 24), ({"palms": [0, 1]}, 2, 12), ({"select": {"session": 1}}, 3, 12)],
)
def test_photos_that_the_finder_refused_are_failures_to_acquire(with_refusals, selection, refused, photos):
    result = palmaug.evaluate(coarse, on=palmaug.open(with_refusals, **selection))
    assert (result.refused_photos, result.failure_to_acquire) == (refused, pytest.approx(100 * refused / photos))
    tables = [palmaug.table(result, **options) for options in ({}, {"figures": ["eer"]}, {"columns": "set"})]
    for text in (*tables, repr(result), palmaug.learn.report.describe(result)):
        assert f"{100 * refused / photos:.2f}" in text and "ailure to acquire" in text


def test_a_palm_without_any_roi_is_mentioned_where_it_lies_in_no_part(with_refusals):
    palmaug.split(with_refusals, "palm", "palms", train=1, test=2)
    assert "every photo of 1 palm" in "".join(palmaug.evaluate(coarse, on=with_refusals, split="palms").notes)


def test_listed_pairs_with_a_refused_photo_are_counted_in_the_caveat(with_refusals, tmp_path):
    pairs = listed_paths([(0, 1), (0, 8), (0, 5), (24, 1)])
    (tmp_path / "pairs.txt").write_text("\n".join(map(" ".join, pairs)))
    result = palmaug.evaluate(coarse, on=with_refusals, pair_list=tmp_path / "pairs.txt")
    assert result.pairs == 2 and "2 of the 4 listed pairs" in result.caveat


@pytest.mark.parametrize("name", ["linecode", "compcode"])
def test_a_baseline_needs_only_its_name_and_equals_its_run(people, tmp_path, name):
    result = palmaug.evaluate(name, on=people, part="test")
    trained = palmaug.evaluate(palmaug.train(people, name, tmp_path))
    assert (result.eer, result.d_prime, result.accuracy) == (trained.eer, trained.d_prime, 100)
    assert result.eer < palmaug.evaluate(coarse, on=people, part="test").eer and result.name == name


def test_one_device_against_another(drawn_rois, tmp_path):
    rows = [f"palm-{p}/{k}.png,p{p},{('scanner', 'phone')[k % 2]}" for p in range(8) for k in range(8)]
    devices = build(drawn_rois, tmp_path, rows, "path,palm,device")
    result = palmaug.evaluate(coarse, on=devices, select={"device": "phone"}, gallery={"device": "scanner"})
    assert (result.pairs, result.genuine_pairs, result.photos) == (32 * 32, 8 * 16, 32)


def test_the_builds_findings_are_counted_where_they_were_tested(drawn_rois, tmp_path):
    rows = [f"palm-{p}/{k}.png,p{1 if (p, k) == (0, 3) else p}" for p in range(8) for k in range(8)]
    misfiled = build(drawn_rois, tmp_path, rows, "path,palm", size=64)
    whole, others = (palmaug.evaluate(coarse, on=palmaug.open(misfiled, palms=palms)) for palms in (None, range(2, 8)))
    assert (whole.findings, others.findings) == (1, 0) and "1 of the compared photos" in "".join(whole.notes)


def test_a_training_mix_and_a_smaller_size_are_tested_photo_by_photo(people):
    result = palmaug.evaluate(coarse, on=palmaug.open(people, images=500, size=16), gallery=people)
    assert result.pairs == 64 * 63 - 16
