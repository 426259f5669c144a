"""Names propose, pictures check: each way in which a folder misleads, and what must not be taken for one."""

import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import snapshot, write_crops
from PIL import Image
from pipeline.messy import NEAR_SHOTS, drawn, mirrored, save, shaken
from sources.looking import every

import palmaug
from palmaug import PalmaugError
from palmaug.sources.source import by_palm
from palmaug.splits.overlap import overlap

QUICK = {"recipe": "originals", "jobs": 1}
PEOPLE = ("anna", "bob", "carl", "dana")


@pytest.fixture
def write(tmp_path):
    """Writes `palms` × `shots` drawn hands at the paths that `name(palm, shot)` gives, and returns their folder."""

    def write(name, palms=4, shots=4, change=lambda image, palm, shot: image):
        for palm, shot in itertools.product(range(palms), range(shots)):
            if path := name(palm, shot):
                save(change(drawn(palm, shot), palm, shot), tmp_path / "src" / f"{path}.jpg")
        return tmp_path / "src"

    return write


def findings(manifest):
    return Counter(source.finding for source in manifest.sources if source.finding)


def both_hands(palm, shot):
    return f"{PEOPLE[palm // 2]}/IMG_{palm}0{shot}"


def palms_of(made):
    return {source.path: source.palm for source in made.sources}


def marked(stop):
    return [line.split("    ")[0].strip() for line in str(stop.value).splitlines() if "the pictures confirm" in line]


def test_both_hands_in_a_folder_are_two_palms_of_one_person(write, tmp_path):
    src, out = write(both_hands, 6), tmp_path / "set"
    made = palmaug.build(src, out, **QUICK)
    assert made.palms == tuple(f"{name}_{side}" for name in PEOPLE[:3] for side in "ab")
    assert [source.label for source in made.sources] == np.repeat(range(6), 4).tolist()
    assert {(source.subject, source.named.palm) for source in made.sources} == {(name, name) for name in PEOPLE[:3]}
    assert not findings(made)
    before = snapshot(out)
    assert palmaug.build(src, out, **QUICK) == made == palmaug.rebuild(out, src, tmp_path / "again", jobs=1)
    assert snapshot(out) == before
    assert palms_of(palmaug.write_rois(src, tmp_path / "crops", jobs=1)) == palms_of(made)

    (labels := tmp_path / "fix.csv").write_text("path,new_palm\nanna/IMG_003.jpg,bob_b\n")
    moved = palmaug.build(src, tmp_path / "round2", labels=labels, reuse=out, **QUICK).sources[3]
    assert (moved.palm, moved.subject, moved.finding) == ("bob_b", "bob", "misfiled")


@pytest.mark.parametrize("option", [{"layout": "folders"}, {"pattern": "{palm}/*"}])
def test_what_the_user_states_wins_and_is_questioned(write, tmp_path, option):
    made = palmaug.build(write(both_hands, 6), tmp_path / "set", **option, **QUICK)
    assert made.palms == PEOPLE[:3]
    assert "several palms under 3 of the 3 names" in made.notes[0]
    assert findings(made) == {"two palms, one name": 12}


def test_single_mistakes_are_recorded_and_nothing_is_moved_or_dropped(write, tmp_path):
    def spoilt(image, palm, shot):
        return drawn(9, shot) if (palm, shot) == (2, 0) else image

    src = write(lambda palm, shot: f"{PEOPLE[palm + (palm == shot == 0)]}/{palm}{shot}", change=spoilt)
    made = palmaug.build(src, tmp_path / "set", **QUICK)
    assert all(source.ok and source.path.startswith(source.palm) for source in made.sources)
    recorded = {source.path: source.finding for source in made.sources if source.finding}
    assert recorded == {"bob/00.jpg": "misfiled", "carl/20.jpg": "unmatched"}
    assert recorded == {finding.paths[0]: finding.kind for finding in palmaug.audit(tmp_path / "set").findings}
    assert not made.notes


@pytest.mark.parametrize(("second", "change"), [("anna (1)", lambda image: image), ("zoe", mirrored)])
def test_a_second_download_stays_with_the_first_in_every_split_by_people(write, tmp_path, second, change):
    def name(palm, shot):
        return f"{second if palm == 0 and shot > 1 else PEOPLE[palm // 2]}/{('left', 'right')[palm % 2]}/{shot}"

    src, out = (
        write(name, 8, change=lambda image, *at: change(image) if second in name(*at) else image),
        tmp_path / "set",
    )
    made = palmaug.build(src, out, protocol="subject", **QUICK)
    assert "1 palm under several names" in made.notes[0]
    splits = [*palmaug.split(out, "subject", folds=4), palmaug.open(out, part="test").split]
    for split in splits:
        own = {part for index, part in split.members().items() if made.sources[index].subject in ("anna", second)}
        assert len(own) == 1
    assert all(overlap(made, split).open_set for split in [*splits, *palmaug.split(out, "palm", folds=8)])


@pytest.mark.parametrize(
    ("form", "option"),
    [
        ("{}_left_{}/{}", "--pattern '{subject}_{hand}_{session}/*'"),
        ("{}_L_S{}/{}", "--pattern '{subject}_{hand}_{session}/*'"),
        ("{}_L{}/{}", "--pattern '{subject}_{hand}{session}/*'"),
        ("{}_{}/{}", "--pattern '{palm}_{session}/*'"),
        ("{}/day{}/{}", "--pattern '{palm}/{session}/*'"),
        ("{}/day{}_{}", "--pattern '{palm}/{session}_*'"),
    ],
)
def test_a_stop_marks_what_the_pictures_confirm_and_leaves_nothing(write, tmp_path, form, option):
    src = write(lambda palm, shot: form.format(PEOPLE[palm], 1 + shot // 2, shot), 3)
    with pytest.raises(PalmaugError) as stop:
        palmaug.build(src, tmp_path / "set", **QUICK)
    assert marked(stop) == [option]
    assert not (tmp_path / "set").exists()


def test_the_mark_follows_the_pictures_and_not_the_names(write, tmp_path, monkeypatch):
    monkeypatch.setattr("palmaug.pipeline.offer_check.ALL_PHOTOS", 8)
    src = write(lambda palm, shot: f"{PEOPLE[palm // 2]}/day{1 + palm % 2}/{shot}", 6)
    with pytest.raises(PalmaugError) as stop:
        palmaug.build(src, tmp_path / "set", **QUICK)
    assert marked(stop) == ["--pattern '{subject}/{palm}/*'", "--layout folders"]


def test_numbered_folders_of_different_palms_are_built(write, tmp_path):
    made = palmaug.build(write(lambda palm, shot: f"{PEOPLE[palm // 2]}_{palm % 2}/{shot}"), tmp_path / "set", **QUICK)
    assert (len(made.palms), made.notes) == (4, ())


def test_the_one_labelling_that_the_pictures_confirm_is_taken(write, tmp_path):
    src = write(lambda palm, shot: f"{('lab', 'home')[shot % 2]}/{PEOPLE[palm]}_{shot}")
    made = palmaug.build(src, tmp_path / "set", **QUICK)
    assert all(f"/{source.palm}_" in source.path for source in made.sources)
    assert "--pattern '*/{palm}_*'" in made.notes[0]
    (labels := tmp_path / "fix.csv").write_text("path,new_palm,skip\nlab/anna_0.jpg,bob,\nlab/carl_0.jpg,,yes\n")
    mended = palmaug.build(src, tmp_path / "round2", labels=labels, reuse=tmp_path / "set", **QUICK)
    assert Counter(each.palm for each in mended.sources if each.ok) == {"anna": 3, "bob": 5, "carl": 3, "dana": 4}
    assert palmaug.build(src, tmp_path / "set", **QUICK) == made


@pytest.mark.parametrize(
    "name",
    [
        lambda palm, shot: f"{('lab', 'home')[shot % 2]}/IMG_{palm}0{shot}",
        lambda palm, shot: f"session{1 + shot // 2}/{PEOPLE[(palm + shot // 2) % 4]}/{shot}",
    ],
)
def test_where_nothing_fits_the_build_stops(write, tmp_path, name):
    with pytest.raises(PalmaugError, match=r"(?s)several palms under.*--labels") as stop:
        palmaug.build(write(name), tmp_path / "set", **QUICK)
    assert not marked(stop)


@pytest.mark.parametrize(("tested", "palms"), [((4, 5), 6), ((0, 1), 4)])
def test_parts_that_number_their_people_afresh(write, tmp_path, tested, palms):
    write(lambda palm, shot: shot < 2 and f"train/{palm}/{shot}")
    src = write(lambda palm, shot: shot > 1 and palm in tested and f"test/{palm % 4}/{shot % 2}", 6)
    made = palmaug.build(src, tmp_path / "set", **QUICK)
    assert len(made.palms) == palms
    assert overlap(made, palmaug.open(tmp_path / "set", part="test").split).open_set == (palms == 6)


def test_a_folder_that_is_there_twice_stops_the_build(write, tmp_path):
    write(lambda palm, shot: f"{PEOPLE[palm]}/{shot}")
    with pytest.raises(PalmaugError, match="8 of 20 photos would be left out"):
        palmaug.build(write(lambda palm, shot: f"anna (1)/{shot}", 1), tmp_path / "set", **QUICK)


@pytest.mark.parametrize("options", [{}, {"turn": 90}, {"mirror": "left"}])
def test_a_mirrored_session_is_mirrored_back(write, tmp_path, options):
    def name(palm, shot):
        return f"session{1 + shot // 2}/{PEOPLE[palm]}/left/{shot}"

    palmaug.build(write(name, 2), tmp_path / "plain", **options, **QUICK)
    src = write(name, 2, change=lambda image, palm, shot: mirrored(image) if shot > 1 else image)
    made = palmaug.build(src, tmp_path / "set", **options, **QUICK)
    assert [source.mirrored for source in made.sources] == [False] * 4 + [True] * 4
    assert (made.palms, findings(made)) == (("anna_left", "bob_left"), {})
    assert "4 photos mirrored back" in made.notes[0]
    plain, turned_back = (palmaug.open(tmp_path / each)[:].images.astype(int) for each in ("plain", "set"))
    assert abs(plain - turned_back).mean() < 2
    assert palmaug.rebuild(tmp_path / "set", src, tmp_path / "again", jobs=1) == made
    if not options:
        palmaug.write_rois(src, tmp_path / "crops", size=64, jobs=1)
        assert np.array_equal(Image.open(tmp_path / "crops/anna_left/session2_anna_left_2.png"), turned_back[4])


def captures(made):
    return sorted(Counter(source.copy_of or source.path for source in made.sources).values())


def test_near_shots_are_one_capture_unless_the_user_tells_captures(tmp_path):
    for palm, shot in itertools.product(range(2), range(3)):
        save(drawn(palm, shot), tmp_path / f"src/p{palm}/IMG_{shot}.jpg", 60 * shot)
        for ending, change in NEAR_SHOTS.items():
            save(change(drawn(palm, shot)), tmp_path / f"src/p{palm}/IMG_{shot}{ending}.jpg", 60 * shot + 1)
    assert captures(palmaug.build(tmp_path / "src", tmp_path / "set", **QUICK)) == [1 + len(NEAR_SHOTS)] * 6
    stated = palmaug.build(tmp_path / "src", tmp_path / "stated", pattern="{palm}/{capture}", **QUICK)
    assert max(captures(stated)) == 2  # the resized copy


@pytest.mark.parametrize(
    ("name", "step", "seconds", "sizes"),
    [
        ("frame_{:05}", 5, None, [3] * 4),
        ("IMG_20240304_10150{}", 5, None, [3] * 4),
        ("DSC{}", 5, 1, [3] * 4),
        ("DSC{}", 1, None, [3] * 4),
        ("DSC{}", 5, 30, [1] * 12),
    ],
)
def test_two_clips_a_palm_need_a_hint_unless_the_hand_keeps_still(tmp_path, name, step, seconds, sizes):
    for palm, clip, frame in itertools.product(range(2), range(2), range(3)):
        number = 3 * clip + frame
        image = shaken(drawn(palm, clip), step * frame)
        save(image, tmp_path / f"src/p{palm}/{name.format(number)}.jpg", seconds and seconds * number)
    assert captures(palmaug.build(tmp_path / "src", tmp_path / "set", **QUICK)) == sizes


@pytest.mark.parametrize("name", ["image ({})", "p_crop_{}", "resized_{}"])
def test_separate_shots_stay_apart(write, tmp_path, name):
    src = write(lambda palm, shot: f"p{palm}/{name.format(shot).replace(' (0)', '')}", 2)
    assert captures(palmaug.build(src, tmp_path / "set", **QUICK)) == [1] * 8


def test_pictures_that_match_nothing_but_their_own_bands_change_nothing(tmp_path):
    paths = every("{}/{}/{}_{}.png", ("train", "test"), range(6), range(2), ("red", "nir"))
    made = palmaug.build(write_crops(tmp_path / "src", paths), tmp_path / "set", input="roi", **QUICK)
    assert len(made.palms) == 6
    assert "could not check" in made.notes[0]


def test_the_session_that_trains_is_the_first_for_every_purpose(tmp_path):
    src = write_crops(
        tmp_path / "src", [f"{name}/{when}/{k}.png" for name in "ab" for when in ("after", "before") for k in "12"]
    )
    options = {"input": "roi", "pattern": "{palm}/{session}/*", "train_session": "before", "max_per_palm": 3}
    made = palmaug.build(src, tmp_path / "set", **options, **QUICK)
    photos = by_palm(made.sources, made.recipe.split.train_session)["a"]
    assert [made.sources[index].session for index in photos] == ["before", "before", "after"]


def test_an_option_out_of_range_is_named_as_it_was_typed(photos, tmp_path):
    with pytest.raises(PalmaugError, match=r"^--size cannot be 513: .*512$"):
        palmaug.build(photos, tmp_path / "set", size=513)


def test_crops_are_joined_by_a_hint_alone_but_not_by_any_word(drawn_rois, tmp_path):
    for palm, word in enumerate(("resized", "frame")):
        for shot in range(3):
            save(Image.open(drawn_rois / f"palm-{palm}/{shot}.png"), tmp_path / f"src/p{palm}/{word}_{shot}.png", 0)
    assert captures(palmaug.build(tmp_path / "src", tmp_path / "set", input="roi", **QUICK)) == [1, 1, 1, 3]


def test_a_build_that_is_stopped_while_it_mends_labels_ends_the_same(write, tmp_path):
    src = write(both_hands, change=lambda image, palm, shot: mirrored(image) if shot == 3 else image)
    whole, starts = palmaug.build(src, tmp_path / "whole", shard_photos=4, **QUICK), []

    def interrupt(stage, done, total):
        starts.extend([stage] * (stage == "building" and done == 8))
        if len(starts) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palmaug.build(src, tmp_path / "set", shard_photos=4, progress=interrupt, **QUICK)
    assert palmaug.build(src, tmp_path / "set", shard_photos=4, **QUICK) == whole
