"""Reading palms, people and sessions from the names that the public databases use."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from palmaug.errors import PalmaugError, counted, some, unknown
from palmaug.recipe.recipes import Hand, Input
from palmaug.sources.folders import NoIdentities, by_folder, hand_of
from palmaug.sources.source import Identity, number

CROPPED = re.compile(r"(?<![a-z])(segmented|rois?|crops?|cropped)(?![a-z])", re.IGNORECASE)
TONGJI_PHOTOS_A_PALM, CASIA_MS_CAPTURES_A_SESSION = 10, 3


@dataclass(frozen=True)
class Layout:
    pattern: str  # the end of a path, without the file's suffix
    read: Callable[..., Identity]  # takes the pattern's groups

    def match(self, path: str) -> Identity | None:
        found = re.search(rf"(?:^|/){self.pattern}\.\w+$", path, re.IGNORECASE | re.ASCII)
        return self.read(*found.groups()) if found else None


def _person(subject: str, hand: str, capture: str, session: object = None) -> Identity:
    side: Hand | None = hand_of(hand)
    when = None if session is None else str(session)
    return Identity(palm=f"{subject}_{side}", subject=subject, hand=side, session=when, capture=number(capture))


def _casia_ms(subject: str, hand: str, capture: str) -> Identity:
    return _person(subject, hand, capture, 1 + (int(capture) - 1) // CASIA_MS_CAPTURES_A_SESSION)


def _tongji(session: str, photo: str) -> Identity:
    palm, capture = divmod(int(photo) - 1, TONGJI_PHOTOS_A_PALM)
    return Identity(palm=f"{palm + 1:04}", session=session, capture=str(capture + 1))


def _polyu(palm: str, session: str | None, capture: str) -> Identity:
    if session is None:  # the first release, whose palms are not those of the second
        return Identity(palm=f"{int(palm):02}", capture=number(capture))
    return Identity(palm=f"{int(palm):03}", session="1" if session in "Ff" else "2", capture=number(capture))


def _polyu_ms(palm: str, session: str, capture: str) -> Identity:
    return Identity(palm=palm, session=session, capture=number(capture))


def _mpd(subject: str, session: str, phone: str, hand: str, capture: str) -> Identity:
    return _person(subject, hand, f"{phone.lower()}{number(capture)}", session)


LAYOUTS = {
    "casia": Layout(r"(\d{4})_[mf]_([lr])_(\d+)", _person),
    "casia-ms": Layout(r"(\d{3})_([lr])_(?:\d{3}|wht)_(\d+)", _casia_ms),
    "iitd": Layout(r"(left|right)(?:[ _-]*hand)?/(\d{3})_(\d+)", lambda hand, who, n: _person(who, hand, n)),
    "tongji": Layout(r"session[ _]?(\d)/(\d{5})", _tongji),
    "polyu": Layout(r"polyu_(\d+)_(?:([fs])_)?(\d+)", _polyu),
    "polyu-ms": Layout(r"(\d{4})/([12])_(\d\d)", _polyu_ms),
    "mpd": Layout(r"(\d{3})_(\d)_([a-z])_([lr])_(\d+)", _mpd),
}
FOLDERS = "folders"


def other_kind(paths: Sequence[str], input: Input | None) -> set[str]:
    """Where a download holds both raw and cropped images: those of the kind that was not asked for."""
    cropped = {path for path in paths if CROPPED.search(path)}
    if len(cropped) in (0, len(paths)):  # Tongji's two kinds differ in their suffix alone
        cropped = {path for path in paths if path.lower().endswith(".bmp") and LAYOUTS["tongji"].match(path)}
        if not any(path.lower().endswith((".tif", ".tiff")) for path in paths):
            return set()
    if not cropped:
        return set()
    raw = set(paths) - cropped
    if input is None:
        raise PalmaugError(
            f"the source holds both raw photos ({min(raw)}) and cropped ones ({min(cropped)}); "
            "pass --input raw or --input roi, or point --src at the folder of one kind"
        )
    return cropped if input == "raw" else raw


def identify(paths: Sequence[str], top: str, layout: str | None) -> tuple[str, dict[str, Identity], list[str]]:
    """The layout used, the identity of each photo that fits it, and notes. `top` names the source folder."""
    if layout not in (None, FOLDERS, *LAYOUTS):
        raise unknown("layout", layout, [*LAYOUTS, FOLDERS])
    tried = LAYOUTS if layout is None else [] if layout == FOLDERS else [layout]
    fits = {name: _fitting(LAYOUTS[name], paths, top) for name in tried}
    fits = {name: found for name, found in fits.items() if found}
    if layout == FOLDERS or not (layout or fits):
        return FOLDERS, by_folder(paths, insist=layout == FOLDERS), []
    if not fits:
        raise PalmaugError(f"no photo is named as in the {layout} layout (such as {paths[0]}); pass another --layout")
    name, found = max(fits.items(), key=lambda pair: len(pair[1]))
    if layout is None and (len(fits) > 1 or 2 * len(found) <= len(paths)):
        counts = ", ".join(f"{len(found):,} as in {name}" for name, found in fits.items())
        raise NoIdentities(f"of {len(paths):,} photos, some are named {counts}; pass --layout NAME or --labels CSV")
    return (name, *_folder_wins(found)) if name == "casia" else (name, found, [])


def _fitting(layout: Layout, paths: Sequence[str], top: str) -> dict[str, Identity]:
    return {path: identity for path in paths if (identity := layout.match(f"{top}/{path}"))}


def _folder_wins(found: Mapping[str, Identity]) -> tuple[dict[str, Identity], list[str]]:
    """CASIA files one person's photos under another's name, in the right folder."""
    folders = {path: match[1] for path in found if (match := re.search(r"(?:^|/)([0-9]{4})/[^/]+$", path))}
    if len(set(folders.values())) < 2:  # a single such folder only wraps the files
        return dict(found), []
    moved = {
        path: _person(folder, str(found[path].hand), str(found[path].capture))
        for path, folder in folders.items()
        if folder != found[path].subject
    }
    where = some(sorted({folders[path] for path in moved}))
    note = f"folder {where} holds {counted(len(moved), 'photo')} named after another person; the folder wins"
    return {**found, **moved}, [note] if moved else []
