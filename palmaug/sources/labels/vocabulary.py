"""The words by which people name hands, sessions, bands and parts, and the pieces of a path where they stand."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

from palmaug.recipe.recipes import Hand
from palmaug.sources.source import Part

HANDS: dict[str, Hand] = {
    **dict.fromkeys(("left", "links", "gauche", "izquierda", "lh", "l", "左"), "left"),
    **dict.fromkeys(("right", "rechts", "droite", "derecha", "rh", "r", "右"), "right"),
}
PARTS: dict[str, Part] = {
    **dict.fromkeys(("training", "train", "gallery", "enrolment", "enrollment", "enroll", "enrol"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "val"),
    **dict.fromkeys(("testing", "test", "evaluation", "eval", "probe", "query"), "test"),
}
INITIALS = 2  # a hand's word of up to this many characters may as well be a person's initials

_LETTER = "[a-z\u00c0-\u024f\u0300-\u036f\u1e00-\u1eff'\u2019]"  # with accents, so that Léa holds no word `L`
_HUMP = "(?-i:(?<=[a-z])(?=[A-Z]))"  # as in palmTrain
_START, _END = f"(?:(?<!{_LETTER})|{_HUMP})", f"(?:(?!{_LETTER})|{_HUMP})"  # of a word
_THINGS = "images?|imgs?|photos?|pictures?|data|dataset|raw|originals?|rois?|crops?|all|misc|male|female|nir|rgb"
_BANDS = "red|green|blue|white|wht|nir|ir|infrared|visible|vis|rgb|uv|thermal|[0-9]{3,4} ?nm"
_VISITS = (
    "(?:session|sess?|day|visit|week|month)[ _-]?[0-9]+|(?:session|visit)[ _-]?(?:one|two|three|[a-c])"
    "|(?:first|second|third|1st|2nd|3rd)[ _-]?(?:session|visit|day)|before|after|morning|evening"
)
_ROUNDS = "(?:round|trial|take|batch|cam|camera|phone|device|sensor)[ _-]?[0-9]+"
_OCCASIONS = (
    f"{_VISITS}|{_ROUNDS}"
    "|(?<![0-9])(?:20[0-9]{2}[-_.][0-9]{1,2}[-_.][0-9]{1,2}|[0-9]{1,2}[-_.][0-9]{1,2}[-_.]20[0-9]{2})"
    "|indoors?|outdoors?|flash|iphone|huawei|samsung|train|test|copy"
)

# These two are regular expressions without groups, to be put into others.
HAND = rf"(?:{'|'.join(HANDS)})(?:[ _-]*(?:hand|palm)s?|手)?"
PART = rf"(?:{'|'.join(PARTS)})(?:[ _-]?(?:set|{_THINGS}))?"

HAND_WORD = re.compile(rf"(?:(?<!{_LETTER}){HAND}|(?-i:(?<=[a-z])(?:Left|Right)))(?!{_LETTER})", re.IGNORECASE)
BAND_WORD = re.compile(rf"(?<!{_LETTER})(?:multispectral[ _-]?(?:{_BANDS}|[rgbi])|{_BANDS})(?!{_LETTER})", re.I)
PART_WORD = re.compile(rf"{_START}{PART}{_END}", re.IGNORECASE)
VISIT_WORD = re.compile(rf"{_START}(?:{_VISITS}){_END}|session[ _-]?[0-9]+", re.IGNORECASE)
ROUND_WORD = re.compile(rf"{_START}(?:{_ROUNDS}|s[0-9]{{1,2}}(?![0-9]))", re.IGNORECASE)  # may also count single shots
SESSION_WORD = re.compile(r"session[ _-]?([0-9]+)", re.IGNORECASE)
OCCASION_WORD = re.compile(rf"(?<!{_LETTER})(?:{_OCCASIONS})(?!{_LETTER})", re.IGNORECASE)  # when or how, never who
FILLER = re.compile(rf"(?:(?:{'|'.join(PARTS)}|session|set|part)[ _-]?\d*|{_THINGS})(?:[ _-]?(?:set|{_THINGS}))?", re.I)

ROBOFLOW = re.compile(r"(?:_(?:jpe?g|png|bmp|tiff?|webp|heic))?\.rf\.[0-9a-z]{6,}$", re.IGNORECASE)

Folders = tuple[str, ...]


def hand_of(name: str) -> Hand | None:
    """The hand, if the whole name is a word for one."""
    if re.fullmatch(HAND, name, re.IGNORECASE):
        return next((hand for word, hand in HANDS.items() if name.lower().startswith(word)), None)
    return None


def hand_in(name: str, initials: bool = True) -> Hand | None:
    """The one hand that a word of the name tells. Without `initials`, L and R do not count."""
    hands = {hand_of(word) for word in HAND_WORD.findall(name) if initials or len(word) > INITIALS}
    return hands.pop() if len(hands) == 1 else None


def part_of(name: str) -> Part | None:
    """The part, if the whole name is a word for one."""
    if re.fullmatch(PART, name, re.IGNORECASE):
        return next((part for word, part in PARTS.items() if name.lower().startswith(word)), None)
    return None


def part_in(name: str) -> Part | None:
    """The one part that a word of the name tells, as in `ROI_train` or `val2017`. Dev is a part only by itself."""
    parts = {part_of(word) for word in PART_WORD.findall(name) if word.lower() != "dev"}
    return part_of(name) or (parts.pop() if len(parts) == 1 else None)


def field_of(folder: str) -> str | None:
    """What a folder tells by a known word: `hand`, `part`, `session` or `band`."""
    if hand_of(folder):
        return "hand"
    if part_of(folder):
        return "part"
    if SESSION_WORD.fullmatch(folder):
        return "session"
    return "band" if BAND_WORD.fullmatch(folder) else None


def without(word: re.Pattern[str], name: str) -> str:
    return word.sub("", name).strip(" _-")


def spelling(name: str) -> str:
    """The same for names that differ only in letter case, Unicode form, spaces, dashes or leading zeros."""
    plain = re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", plain)


def folders_of(path: str) -> Folders:
    return tuple(path.split("/")[:-1])


def stem_of(path: str) -> str:
    """The file's name without its suffix, and without what Roboflow adds to the name of each copy."""
    return ROBOFLOW.sub("", path.rpartition("/")[2].rpartition(".")[0])


def is_roboflow_copy(path: str) -> bool:
    return bool(ROBOFLOW.search(path.rpartition(".")[0]))


def shared_depth(folders: Iterable[Folders]) -> int:
    """How many of the outer folders are the same for all. These only wrap the photos, and tell nothing."""
    levels = [set(names) for names in zip(*set(folders), strict=False)]
    return next((depth for depth, names in enumerate(levels) if len(names) > 1), len(levels))


def told_by(folders: Sequence[str], galleries: Container[str] = ()) -> dict[str, str]:
    """The hand, part, session and band that folders tell by known words. The innermost of a kind wins.

    The folders must be none that name a palm. `galleries` are those that belong to the test.
    """
    told: dict[str, str] = {}
    for name in folders:
        if part := part_in(name):
            told["part"] = "test" if name in galleries else part
        elif field := field_of(name):
            told[field] = name
    return told


def held_out_gallery(folders: Iterable[Folders]) -> set[str]:
    """A gallery is what a model learns from, unless a `train` folder stands beside it: then it belongs to the test."""
    names = {name for each in folders for name in each if part_in(name) == "train"}
    galleries = {name for name in names if "train" not in name.lower()}
    return galleries if names - galleries else set()
