"""The names that the public databases use."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

from palmaug.errors import PalmaugError
from palmaug.recipe.recipes import Input
from palmaug.sources.labels.identity import Labelling
from palmaug.sources.labels.patterns import LEFT_OUT, Fields, Layout, by_layout, folder_wins, passed_over
from palmaug.sources.source import NOT_SELECTED

CROPPED = re.compile(r"(?<![a-z])(segmented|rois?|crops?|cropped)(?![a-z])", re.IGNORECASE)
SAMPLE_PATHS = 200  # every layout is tried on about this many, and on all only if it fits one of them
TONGJI_PHOTOS_A_PALM, CASIA_MS_CAPTURES_A_SESSION = 10, 3
PUT_NAME = "<kind:[pw]>_o<subject:#+>_<hand:[lr]>_s<session:#>_nr<capture:#+>"


def _first_or_second(fields: Fields) -> Fields:
    return {**fields, "session": "1" if fields["session"] in "Ff" else "2"}


def _casia_ms(fields: Fields) -> Fields:
    return {**fields, "session": str(1 + (int(fields["capture"]) - 1) // CASIA_MS_CAPTURES_A_SESSION)}


def _tongji(fields: Fields) -> Fields:
    palm, capture = divmod(int(fields["capture"]) - 1, TONGJI_PHOTOS_A_PALM)
    return {**fields, "palm": f"{palm + 1:04}", "capture": str(capture + 1)}


def _polyu(fields: Fields) -> Fields:
    if "session" not in fields:  # the first release, whose palms are not those of the second
        return {**fields, "palm": f"{int(fields['palm']):02}"}
    return {**_first_or_second(fields), "palm": f"{int(fields['palm']):03}"}


def _mpd(fields: Fields) -> Fields:
    return {**fields, "capture": fields["device"].lower() + fields["capture"]}


def _xjtu(fields: Fields) -> Fields:
    capture = f"{fields['device']}/{fields['light']}/{fields['capture']}"
    return {**fields, "palm": f"{fields['hand']}_{fields['subject']}", "capture": capture}


def _put(fields: Fields) -> Fields:
    return fields if fields["kind"] in "Pp" else {**fields, LEFT_OUT: f"{NOT_SELECTED}: a wrist"}


def _layout(example: str, *regexes: str, **options: object) -> Layout:
    """In these regular expressions `<field:text>` is short for a named group, and `#` for a digit."""
    spelt_out = [re.sub(r"<(\w+):([^>]+)>", r"(?P<\1>\2)", regex).replace("#", "[0-9]") for regex in regexes]
    return Layout(example, spelt_out, **options)  # type: ignore[arg-type]


LAYOUTS = {
    "casia": _layout("0001_m_l_01.jpg", "<subject:#{4}>_[mf]_<hand:[lr]>_<capture:#+>"),
    "casia-ms": _layout("001_l_940_01.jpg", "<subject:###>_<hand:[lr]>_<band:###|wht>_<capture:#+>", amend=_casia_ms),
    "iitd": _layout("Left Hand/001_1.bmp", "<hand:left|right>(?:[ _-]*hand)?/<subject:###>_<capture:#+>", plain=True),
    "tongji": _layout("session1/00001.tiff", "session[ _]?<session:#>/<capture:#{5}>", amend=_tongji, plain=True),
    "polyu": _layout("PolyU_001_F_01.bmp", "polyu_<palm:#+>_(?:<session:[fs]>_)?<capture:#+>", amend=_polyu),
    "polyu-roi": _layout("P_F_100_1.bmp", "p_<session:[fs]>_<palm:#+>_<capture:#+>", amend=_polyu),
    "polyu-ms": _layout("NIR/0001/1_01.jpg", "<palm:#{4}>/<session:[1-9]>_<capture:##>", plain=True),
    "polyu-ms-roi": _layout("Multispectral_G/001/1_01_s.bmp", "<palm:#{3,4}>/<session:[12]>_<capture:##>_s"),
    "mpd": _layout(
        "001_1_h_l_04.jpg", "<subject:###>_<session:#>_<device:[a-z]>_<hand:[lr]>_<capture:#+>(?:_roi)?", amend=_mpd
    ),
    "xjtu": _layout(
        "iPhone/Flash/L_001/1.jpg",
        "<device:[^/]+>/<light:flash|nature|natural>/<hand:[lr]>_<subject:###>/<capture:[^/]+>",
        amend=_xjtu,
    ),
    "bmpd": _layout(
        "001/001_F_L_30.JPG", "<subject:###>_<session:[fs]>_<hand:[lr]>_<capture:#+>", amend=_first_or_second
    ),
    "coep": _layout("IMG_001 (1).JPG", r"img_<subject:###> ?\(<capture:#+>\)", plain=True),
    "vera": _layout("001-M/01/001_L_1_1.png", "###-[mf]/##/<subject:###>_<hand:[lr]>_<session:#>_<capture:#+>"),
    "put": _layout(
        "o_001/Left/Series_1/P_o001_L_S1_Nr1.bmp",
        f"(?:palm|wrist)/o_#+/[a-z]+/series_#/{PUT_NAME}",
        f"o_#+/[a-z]+/series_#/{PUT_NAME}",
        PUT_NAME,
        amend=_put,
    ),
    "gpds": _layout("001/palma_001_01.jpg", "<band:palma|visible|infrar+o(?:jo)?>_<subject:###>_<capture:#+>"),
    "ntu-pi": _layout("train/1-L1-Class1.jpg", "<capture:#+-[lr]#+>-class<palm:#+>"),
    "compnet": _layout("0001_0001.bmp", "<palm:#{4}>_<capture:0###>(?:_#{4})?", plain=True),
}


def by_named_layout(name: str, paths: Sequence[str], top: str) -> Labelling:
    if not (fits := LAYOUTS[name].fits(paths, top)):
        raise PalmaugError(
            f"the {name} layout expects paths that end as {LAYOUTS[name].example} does, but the source holds "
            f"{paths[len(paths) // 2]} and its like; leave --layout out to see what fits, or pass --pattern"
        )
    fits, notes = folder_wins(fits)
    return replace(by_layout(name, fits, paths), notes=notes + passed_over(fits), states_palms=True)


def layouts_fitting(paths: Sequence[str], top: str) -> list[str]:
    """Those that fit any of a sample of the paths."""
    sample = paths[:: len(paths) // SAMPLE_PATHS + 1]
    return [name for name, layout in LAYOUTS.items() if layout.fits(sample, top)]


def other_kind(paths: Sequence[str], input: Input | None, people: Container[str] = ()) -> set[str]:
    """Where a download holds both raw and cropped images: those of the kind that was not asked for.

    In the paths of `people`, a word for a crop is somebody's name.
    """
    cropped = {path for path in paths if CROPPED.search(path) and path not in people}
    if 3 * len(cropped) < len(paths):  # then `IMG_1-cropped` is an edited photo, and only folders tell a kind
        cropped = {path for path in cropped if CROPPED.search(path.rpartition("/")[0])}
    if len(cropped) in (0, len(paths)):  # Tongji's two kinds differ in their suffix alone
        if not any(path.lower().endswith((".tif", ".tiff")) for path in paths):
            return set()
        cropped = set(LAYOUTS["tongji"].fits([path for path in paths if path.lower().endswith(".bmp")], ""))
    if not cropped:
        return set()
    raw = set(paths) - cropped
    if input is None:
        raise PalmaugError(
            f"the source holds both raw photos ({min(raw)}) and cropped ones ({min(cropped)}); "
            "pass --input raw or --input roi, or point --src at the folder of one kind"
        )
    return cropped if input == "raw" else raw
