"""The layout of one folder a palm."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Hand
from palmaug.sources.source import Identity, number

_WORDS = (
    "train|training|test|testing|val|valid|validation|eval|dev|gallery|probe|query|enrol+(?:ment)?|session|set|part"
)
_THINGS = "images?|imgs?|photos?|pictures?|data|dataset|raw|originals?|rois?|crops?|all|misc|male|female|nir|rgb"
NO_IDENTITY = re.compile(rf"(?:(?:{_WORDS})[ _-]?\d*|{_THINGS})(?:[ _-]?(?:set|{_THINGS}))?", re.IGNORECASE)
SESSION = re.compile(r"session[ _-]?([0-9]+)", re.IGNORECASE)
HAND_FOLDER = re.compile(r"(l|r|left|right)(?:[ _-]*(?:hand|palm)s?)?", re.IGNORECASE)
HAND_WORD = re.compile(r"(?<![a-z])(l|r|left|right)(?![a-z])", re.IGNORECASE)
HANDS: dict[str, Hand] = {"l": "left", "left": "left", "r": "right", "right": "right"}


class NoIdentities(PalmaugError):
    """The names do not tell the palms, and palmaug never guesses."""


def hand_of(word: str) -> Hand | None:
    return HANDS.get(word.lower())


def by_folder(paths: Sequence[str], insist: bool) -> dict[str, Identity]:
    """A palm for each folder. With `insist`, folders such as `train` are looked through, and one palm will do."""
    folders = {path: PurePosixPath(path).parts[:-1] for path in paths if "/" in path}
    advice = "put each palm in its own folder, or pass --labels CSV"
    if 2 * len(folders) <= len(paths) or (len(set(folders.values())) == 1 and not insist):
        raise NoIdentities(f"the photos lie in one folder, and their names ({paths[0]}) tell no palms; {advice}")
    folders = _unwrapped(folders)
    nameless = {name for parts in set(folders.values()) for name in parts if NO_IDENTITY.fullmatch(name)}
    palms = {path: [name for name in parts if name not in nameless] for path, parts in folders.items()}
    for path, parts in palms.items():
        if all(HAND_FOLDER.fullmatch(name) for name in parts):
            raise NoIdentities(f"the folder of {path} names no palm; {advice}")
    if nameless and not insist:
        raise NoIdentities(
            f"folders such as {min(nameless)!r} name no palm; pass --layout folders if the other folders' names "
            "mean the same palm wherever they stand, else --labels CSV"
        )
    # Both hands in a person's folder are two palms, if every name there tells the hand.
    hands = {path: _hand_in(PurePosixPath(path).stem) for path in folders}
    untold = {folders[path] for path, hand in hands.items() if hand is None}
    return {
        path: _identity(path, parts, None if folders[path] in untold else hands[path]) for path, parts in palms.items()
    }


def _unwrapped(folders: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Without the folders that wrap them all, and without photos that lie loose in those."""
    while True:
        deep = {path: parts for path, parts in folders.items() if len(parts) > 1}
        wrappers = {parts[0] for parts in folders.values()}
        if len(wrappers) > 1 or 2 * len(deep) <= len(folders):
            return folders
        folders = {path: parts[1:] for path, parts in deep.items()}


def _hand_in(name: str) -> Hand | None:
    hands = {hand_of(word) for word in HAND_WORD.findall(name)}
    return hands.pop() if len(hands) == 1 else None


def _identity(path: str, parts: list[str], hand: Hand | None) -> Identity:
    name = "/".join(part for part in parts if not HAND_FOLDER.fullmatch(part))
    hand = next((hand_of(match[1]) for part in parts if (match := HAND_FOLDER.fullmatch(part))), hand)
    session = next((number(match[1]) for part in path.split("/")[:-1] if (match := SESSION.fullmatch(part))), None)
    capture = PurePosixPath(path).stem  # so a.jpg and a.png are never parted
    if named := _hand_in(parts[-1]) if not HAND_FOLDER.fullmatch(parts[-1]) else None:  # such as 001_left
        subject = HAND_WORD.sub("", name).strip(" _-") or None
        return Identity(palm=name, subject=subject, hand=named, session=session, capture=capture)
    palm, subject = (f"{name}_{hand}", name) if hand else (name, None)
    return Identity(palm=palm, subject=subject, hand=hand, session=session, capture=capture)
