"""The layout of one folder a palm, and what the files' names add to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from palmaug.recipe.recipes import Hand
from palmaug.sources.labels.identity import Labelling, NoIdentities, first_clash, identity_of, one_name_or_two
from palmaug.sources.labels.vocabulary import (
    BAND_WORD,
    FILLER,
    HAND_WORD,
    OCCASION_WORD,
    PART_WORD,
    SESSION_WORD,
    Folders,
    field_of,
    folders_of,
    hand_in,
    held_out_gallery,
    part_in,
    spelling,
    stem_of,
    told_by,
    without,
)
from palmaug.sources.source import Identity

FOLDERS = "folders"
LOOSE = "no palm: it lies in no palm's folder"


class Home(NamedTuple):
    """A folder of photos, by what the names on the way to it tell."""

    told: dict[str, str]  # the hand, part, session and band, where folders are named by known words
    names: Folders  # the other folders
    batch: str = ""  # those that tell a part and more, as `test2` does; each numbers its own photos

    @property
    def palm_names(self) -> Folders:
        return tuple(name for name in self.names if not FILLER.fullmatch(name))


def by_folder(paths: Sequence[str], insist: bool) -> Labelling:
    """A palm for each folder. With `insist`, the user vouches for that, whatever else the names might mean."""
    folders = {path: folders_of(path) for path in paths if "/" in path}
    if 2 * len(folders) <= len(paths) or (len(set(folders.values())) == 1 and not insist):
        raise NoIdentities(f"the photos lie in one folder, and their names ({paths[0]}) are those of no known layout")
    stems: dict[Folders, dict[str, str]] = defaultdict(dict)
    for path, each in _unwrapped(folders).items():
        stems[each][path] = stem_of(path)
    homes = _homes(stems, insist)
    if not insist:
        _check_levels(homes)

    # An L or R counts as a hand where that is the custom of the set; in `Anna L` beside `Bob K` it is an initial.
    in_folders = _mostly_hands([home.palm_names[-1] for home in homes.values() if "hand" not in home.told])
    in_files = _mostly_hands([stem for own in stems.values() for stem in own.values()])
    identities: dict[str, Identity] = {}
    for each, home in homes.items():
        identities |= _read(home, stems[each], in_folders, in_files)
    doubts = _hands_in_doubt(identities, in_files)
    identities = {path: each for path, each in identities.items() if path not in doubts}
    hands = (((each.subject, each.hand), str(each.palm)) for each in identities.values() if each.subject)
    if clash := first_clash(hands):
        raise one_name_or_two(*clash[1:])  # as `anna-left` and `left_anna`
    left_out = {path: doubts.get(path, LOOSE) for path in paths if path not in identities}
    return Labelling(FOLDERS, identities, left_out, states_palms=insist)


def _homes(stems: Mapping[Folders, Mapping[str, str]], insist: bool) -> dict[Folders, Home]:
    """The palms' folders. A few photos may lie loose above them, as in `train/`; any other folder must name a palm."""
    galleries = held_out_gallery(stems)
    homes = {each: _home(each, galleries) for each in sorted(stems)}
    named = {each: home for each, home in homes.items() if (home.palm_names if insist else _who(home))}
    above = {each[:depth] for each in named for depth in range(len(each))}
    few = 2 * sum(len(stems[each]) for each in named) > sum(map(len, stems.values()))
    if nameless := [each for each in homes if each not in named and not (few and each in above)]:
        raise NoIdentities(f"the folder {'/'.join(nameless[0])}/ names no palm")
    return named


def _unwrapped(folders: dict[str, Folders]) -> dict[str, Folders]:
    """Without the folders that wrap them all, and without photos that lie loose in those."""
    while True:
        deep = {path: names for path, names in folders.items() if len(names) > 1}
        wrappers = {names[0] for names in folders.values()}
        if len(wrappers) > 1 or 2 * len(deep) <= len(folders):
            return folders
        folders = {path: names[1:] for path, names in deep.items()}


def _home(folders: Folders, galleries: set[str]) -> Home:
    unknown = [name for name in folders if not field_of(name)]
    innermost = next((name for name in reversed(unknown) if not FILLER.fullmatch(name)), None)
    batches = [name for name in unknown if part_in(name) and name != innermost]
    names = tuple(name for name in unknown if name not in batches)
    home = Home(told_by([name for name in folders if name not in names], galleries), names, "/".join(batches))
    if not home.palm_names and "band" in home.told:  # then Green is a person
        return home._replace(names=(*names, home.told.pop("band")))
    return home


def _who(home: Home) -> list[str]:
    """Those of a folder's names that could be a person's, without the words that cannot."""
    return [who for name in home.palm_names if (who := spelling(without(OCCASION_WORD, without(HAND_WORD, name))))]


def _check_levels(homes: Mapping[Folders, Home]) -> None:
    """Each name that could be a person's must settle all the other names on the way, or it may be who is meant."""
    people = {each: _who(home) for each, home in homes.items()}
    everywhere = {who for who in set.intersection(*map(set, people.values())) if not any(map(str.isdigit, who))}
    seen: dict[str, tuple[list[str], Folders]] = {}
    for each, home in homes.items():
        names = [spelling(without(HAND_WORD, name)) for name in home.names]
        for who in [who for who in people[each] if who not in everywhere] or people[each]:  # as `scans` in all
            first_names, first = seen.setdefault(who, (names, each))
            if first_names != names:
                raise NoIdentities(f"the folders {'/'.join(first)}/ and {'/'.join(each)}/ may hold one palm or two")


def _read(home: Home, stems: Mapping[str, str], in_folders: bool, in_files: bool) -> dict[str, Identity]:
    name, hands = "/".join(home.palm_names), _hands_told(stems, in_files)
    both = {"left", "right"} <= set(hands.values())
    session = told_by(folders_of(min(stems))).get("session")  # also from a folder that wraps them all
    fields = home.told | ({"session": session} if session else {})
    if "hand" in fields:
        fields["subject"] = name
    elif hand := hand_in(home.palm_names[-1], initials=in_folders and not both):  # such as 001_left
        fields |= {"palm": name, "subject": without(HAND_WORD, name), "hand": hand}
    identities = {}
    for path, own in _fields_told(stems).items():
        if home.batch:
            own["capture"] = f"{home.batch}/{own['capture']}"
        if "hand" not in fields:
            own |= {"subject": name, "hand": hand} if (hand := hands.get(path)) else {"palm": name}
        identities[path] = identity_of(own | fields)
    return identities


def _hands_in_doubt(identities: Mapping[str, Identity], in_files: bool) -> dict[str, str]:
    """The photos that may show either of a person's hands, with the reason."""
    people = {each.subject for each in identities.values() if each.hand}
    doubts = {}
    for path, each in identities.items():
        if not each.hand and each.palm in people:
            doubts[path] = "no palm: its path tells no hand, as those of this person's other photos do"
        elif each.hand and hand_in(stem_of(path), initials=in_files) not in (None, each.hand):
            doubts[path] = "no palm: its folder names one hand, and its own name the other"
    return doubts


def _mostly_hands(names: Sequence[str]) -> bool:
    return 2 * sum(bool(hand_in(name)) for name in names) > len(names)


def _hands_told(stems: Mapping[str, str], customary: bool) -> dict[str, Hand | None]:
    """The hand in each name of one folder; nothing, if it is not the names that tell the hands there."""
    hands = {path: hand_in(stem) for path, stem in stems.items()}
    if not any(hands.values()):
        return {}
    spelt_out = {hand_in(stem, initials=False) for stem in stems.values()}
    return hands if customary or _mostly_hands(list(stems.values())) or {"left", "right"} <= spelt_out else {}


def _fields_told(stems: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The capture that each name in one folder tells, with the session, band and part where known words give them."""
    fields = {path: {"capture": stem} for path, stem in stems.items()}  # so a.jpg and a.png are never parted
    for field, word, least in (("session", SESSION_WORD, 1), ("band", BAND_WORD, 2), ("part", PART_WORD, 2)):
        found = {path: match[0] for path, stem in stems.items() if (match := word.search(stem))}
        if len(set(found.values())) >= least:  # a lone `test.jpg` or `green.jpg` means something else
            for path, text in found.items():
                fields[path][field] = text
    for path, own in fields.items():
        if "band" in own:
            own["capture"] = without(BAND_WORD, stems[path]) or "1"
    return fields
