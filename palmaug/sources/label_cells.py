"""What the cells of a labels file mean."""

import re
import unicodedata
from collections.abc import Mapping

from palmaug.errors import PalmaugError
from palmaug.sources.source import NOT_SELECTED, Identity, Name, number
from palmaug.sources.words import hand_of, part_of
from palmaug.system.files import checked

SKIPPED = "left out by the labels file"
ASPECT = "aspectofhand"  # the column by which the HandInfo.csv of 11k Hands is known
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # how spreadsheets and data frames leave a cell empty
YES, NO = ("yes", "y", "true", "1", "x", "skip"), ("no", "n", "false", "0")
NO_VALUE = re.compile(r"^#[\w/]+[!?]$|[\x00-\x1f]")


class Row(Identity, frozen=True, kw_only=True):
    """What a labels file says of one photo."""

    new_palm: Name | None = None  # moves the photo, whatever told its palm
    skip: str | None = None  # the reason


COLUMNS = ("path", *Row.__struct_fields__)


def text_of(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^'(?=[=+@-])", "", unicodedata.normalize("NFC", cell.strip()))


def read_row(cells: Mapping[str, str]) -> Row:
    """From a row's texts, by the names of their columns."""
    texts = {name: cells[name] for name in COLUMNS[1:] if cells.get(name, "").lower() not in BLANKS}
    if odd := [name for name in texts if NO_VALUE.search(texts[name])]:
        raise PalmaugError(f"the {odd[0]} is {texts[odd[0]][:80]!r}, a spreadsheet's error or control codes; mend it")
    given = {name: _value(name, text) for name, text in texts.items()}
    if ASPECT in cells:
        given = _hand_info(cells) | {name: value for name, value in given.items() if value}
    if "palm" in cells and not any(map(given.get, ("palm", "new_palm", "skip"))):
        if cells["palm"]:
            raise PalmaugError(f"the palm is {cells['palm']!r}, which stands for an empty cell; name it otherwise")
        raise PalmaugError("the palm is empty; give one, or remove the row to leave the photo out")
    return checked(given, Row, "the row")


def _value(name: str, text: str) -> object:
    match name:
        case "hand":
            return hand_of(text) or _refuse(name, text, "left or right")
        case "part":
            return part_of(text) or _refuse(name, text, "train, val or test")
        case "session" | "capture":
            return number(text.lower())
        case "band":
            return text.lower()
        case "valleys":
            return _valleys(text) or _refuse(name, text, "two points in pixels, as x1 y1 x2 y2")
        case "ordered":
            return _is_yes(name, text)
        case "skip":
            return f"{SKIPPED}: its row says skip" if _is_yes(name, text) else None
    return text


def _is_yes(name: str, text: str) -> bool:
    if (answer := number(text.lower())) not in YES + NO:
        _refuse(name, text, "yes or no, or leave it empty")
    return answer in YES


def _refuse(name: str, text: str, wanted: str) -> object:
    raise PalmaugError(f"the column `{name}` holds {text[:80]!r}; write {wanted}")


def _valleys(text: str) -> tuple[float, ...] | None:
    # Commas part the numbers, unless spaces or semicolons already give four: then they are decimal commas.
    for separators in (r"[\s;()\[\]]+", r"[\s;()\[\],]+"):
        words = [word.strip(",").replace(",", ".") for word in re.split(separators, text) if word.strip(",")]
        if len(words) == 4 and all(re.fullmatch(r"-?[0-9]{1,6}(\.[0-9]*)?", word) for word in words):
            return tuple(map(float, words))
    return None


def _hand_info(cells: Mapping[str, str]) -> dict[str, object]:
    side, _, word = cells[ASPECT].lower().partition(" ")
    if side not in ("palmar", "dorsal") or not (hand := hand_of(word)) or not (subject := cells.get("id")):
        raise PalmaugError("11k Hands gives each photo an id, and an aspectOfHand such as `palmar left`; this has not")
    skip = f"{NOT_SELECTED}: the back of a hand" if side == "dorsal" else None
    return {"palm": f"{subject}_{hand}", "subject": subject, "hand": hand, "skip": skip}
