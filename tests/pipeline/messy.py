"""Folders as people keep them, of drawn hands, with a known truth."""

import functools
import itertools
import random
import re
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageEnhance

import palmaug
from palmaug.synthetic.hands import draw_hand

NAMES = ("anna", "bob", "carl", "dana", "emil", "fay")
SHOTS = 4  # of each palm


class Truth(NamedTuple):
    palm: int  # a person's hands are 2k and 2k + 1
    shot: int
    part: str = ""
    session: int = 0


@functools.cache
def drawn(palm, shot):
    return Image.fromarray(draw_hand(palm + 1, shot + 1, size=256)[0])


def save(image, path, second=None):
    """`second` is when it was taken."""
    exif = Image.Exif()
    if second is not None:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2024:03:04 10:{second // 60:02}:{second % 60:02}"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=92, exif=exif)


def shaken(image, pixels):
    return Image.fromarray(np.roll(np.asarray(image), (pixels, -pixels // 2), (0, 1)))


def mirrored(image):
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


NEAR_SHOTS = {  # what a further file of a shot adds to its name, and does to its picture
    " (1)": lambda image: image.resize((image.width * 3 // 4, image.height * 3 // 4)),
    "-edited": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "-cropped": lambda image: image.crop((6, 6, image.width - 6, image.height - 6)),
    "_rot5": lambda image: image.rotate(5, Image.Resampling.BILINEAR),
    "_aug1": lambda image: mirrored(image.crop((8, 8, image.width - 8, image.height - 8))),
    "_BURST002": lambda image: shaken(image, 2),
    "5": lambda image: shaken(image, 3),  # the next number, a second later
}


def write_messy(folder, seed, photo=drawn):
    """The truth of each path that it writes."""
    rng = random.Random(seed)
    people = rng.randint(4, len(NAMES))
    name = rng.choice([NAMES.__getitem__, "P{:02}".format, "person{}".format, str])
    hands = rng.choice(["one", "unnamed", "/{}", "_{}"])
    home = rng.choice(["{wrap}{who}/", "{wrap}{who}/", "{wrap}{who}/", "{wrap}{who}_", "{wrap}{room}/{who}_"])
    division = rng.choice(["", "", "parts", "other people", "session folders", "session names", "numbered folders"])
    parts = rng.choice([("train", "test"), ("palm_train", "palm_test"), ("train2017", "test2017")])
    wrap, visit = rng.choice(["", "download/photos/"]), rng.choice(["day{}", "s{}", "session{}"])
    front_camera, second_download = rng.random() < 0.3, rng.choice(["", "", " (1)", "_new"])
    near = rng.sample(sorted(NEAR_SHOTS), rng.choice([0, 0, 1, 2]))
    if home != "{wrap}{who}/":
        hands, near = hands.replace("/", "_"), [each for each in near if each == "5"]
        second_download, division = "", division.replace("numbered folders", "")

    truth = {}
    for person, side, shot in itertools.product(range(people), range(1 if hands == "one" else 2), range(SHOTS)):
        palm, later, lead = 2 * person + side, shot >= SHOTS // 2, wrap
        own, who, stem = Truth(palm, shot), name(person), f"{1000 + 100 * side + 10 * shot}"
        if division == "other people":  # numbered afresh in the test
            later, who = person >= people // 2, name(person % (people // 2) if person < people // 2 * 2 else person)
        if division in ("parts", "other people"):
            own, lead = own._replace(part=("train", "test")[later]), f"{wrap}{parts[later]}/"
        elif division:
            own = own._replace(session=1 + later)
            lead += f"{visit.format(own.session)}/" if division == "session folders" else ""
            stem = f"{visit.format(own.session)}_{stem}" if division == "session names" else stem
        elif person == 0 and later:
            who += second_download
        who += hands.format(("left", "right")[side]) if "{}" in hands else ""
        who += f"_{own.session}" if division == "numbered folders" else ""
        path = home.format(wrap=lead, who=who, room=("lab", "home")[shot % 2]) + stem
        image = mirrored(photo(palm, shot)) if front_camera and shot == SHOTS - 1 else photo(palm, shot)
        files = {path: image} | {path + each: NEAR_SHOTS[each](image) for each in near if rng.random() < 0.5}
        for file, picture in files.items():
            save(picture, folder / f"{file}.jpg", 60 * (SHOTS * palm + shot) + (file != path))
            truth[f"{file}.jpg"] = own
    return truth


def build_as_advised(src, out, truth):
    """The set, and the advice that it took. Where no option is marked, the advice is a labels file."""
    options = {"recipe": "originals", "jobs": 1}
    try:
        return palmaug.build(src, out, **options), "none"
    except palmaug.PalmaugError as stop:
        message = str(stop)
    if marked := re.search(r"--(pattern|layout) '?(.+?)'?    .*the pictures confirm", message):
        return palmaug.build(src, out, **options, **{marked[1]: marked[2]}), "option"
    assert "--labels" in message
    rows = [f"{path},{own.palm},{own.part},{own.session or ''}" for path, own in truth.items()]
    (labels := out.with_suffix(".csv")).write_text("\n".join(["path,palm,part,session", *rows]), "utf-8")
    return palmaug.build(src, out, labels=labels, **options), "labels"


def check(out, made, truth):
    """The set has the true palms, and neither its default split nor one by palms leaks."""
    known = {index: truth[made.sources[index].path] for index in made.photos}
    palms = {(made.sources[k].twin_of or made.sources[k].palm, own.palm) for k, own in known.items()}
    assert len(palms) == len({name for name, _ in palms}) == len({own.palm for own in truth.values()})
    default, by_palm = palmaug.open(out, part="train").split, palmaug.split(out, "palm", train=0.5)
    train, test = ({known[index] for index in side} for side in (default.train, default.val + default.test))
    assert test
    assert train.isdisjoint(test)
    assert all(own.part != "test" for own in train)
    assert not any(own.session == 2 for own in train)
    assert {known[index].palm for index in by_palm.train}.isdisjoint(known[index].palm for index in by_palm.test)
