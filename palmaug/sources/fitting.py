"""From what a layout or a pattern fits to a reading, with the folders that stand before the fit."""

from collections.abc import Mapping, Sequence

from palmaug.errors import PalmaugError, counted, some
from palmaug.sources.layouts import LEFT_OUT
from palmaug.sources.names import Folders, held_out_gallery, shared_depth, told_by
from palmaug.sources.patterns import Fields, Fit, parse_pattern
from palmaug.sources.reading import Reading, first_clash, grouped, identity_of
from palmaug.sources.words import FILLER, OCCASION_WORD, field_of


def by_layout(name: str, fits: Mapping[str, Fit], paths: Sequence[str]) -> Reading:
    """What a layout reads, and what known words in the leading folders add to that."""
    leads = {fit.lead for fit in fits.values()}
    wrappers, galleries = shared_depth(leads), held_out_gallery(leads)
    told = {lead: told_by(["test" if name in galleries else name for name in lead[wrappers:]]) for lead in leads}
    identities = {
        path: identity_of({**told[lead], **fields}) for path, (lead, fields) in fits.items() if LEFT_OUT not in fields
    }
    stray = f"no palm: its name does not fit the {'pattern' if '{' in name else f'{name} layout'}"
    left_out = {
        path: fits[path].fields[LEFT_OUT] if path in fits else stray for path in paths if path not in identities
    }
    return Reading(name, identities, left_out)


def by_pattern(pattern: str, paths: Sequence[str], top: str) -> Reading:
    """The user's own reading."""
    fits = parse_pattern(pattern).fits(paths, top)
    if not fits:
        raise PalmaugError(
            f"the pattern {pattern!r} fits no photo; it must fit the end of a path such as {paths[len(paths) // 2]}, "
            "without the suffix, and * stays within one name"
        )
    # Under `{subject}/{palm}`, each person may have a palm called `1`.
    shared = first_clash((fields.get("palm"), fields.get("subject")) for _, fields in fits.values() if "palm" in fields)
    wrappers = shared_depth(lead for lead, _ in fits.values())
    for lead, fields in fits.values():
        if shared:
            fields["palm"] = f"{fields['subject']}/{fields['palm']}"
        if "{capture}" not in pattern:
            fields["capture"] = "/".join((*_unknown(lead[wrappers:]), fields["capture"]))
    reading = by_layout(pattern, fits, paths)
    return Reading(pattern, reading.identities, reading.left_out, passed_over(fits))


def unaccounted(fits: Mapping[str, Fit], plain: bool) -> str | None:
    """What varies in the leading folders and could change who is who, if anything does.

    A folder with a known word is accounted for. So is one that merely groups whole people, as `male/` or `disc2/` do;
    but before names that are mere numbers, such a folder may as well name the person.
    """
    wrappers = shared_depth(lead for lead, _ in fits.values())
    leads = {lead: _unknown(lead[wrappers:]) for lead in {lead for lead, _ in fits.values()}}
    distinct = sorted(set(leads.values()))
    if clash := first_clash((_who(fields), leads[lead]) for lead, fields in fits.values()):
        distinct = list(clash[1:])
    elif len(distinct) == 1 or not plain or all(_names_nobody(name) for lead in distinct for name in lead):
        return None
    one, other = ("/".join(lead) + "/" if lead else "no folder" for lead in distinct[:2])
    return f"the folders before the names, such as {one} and {other}"


def passed_over(fits: Mapping[str, Fit]) -> list[str]:
    """A note, where a reading that the user asked for joins photos from folders that it does not account for."""
    varying = unaccounted(fits, plain=False)
    return [f"a palm is taken to be the same whatever {varying}"] if varying else []


def folder_wins(fits: Mapping[str, Fit]) -> tuple[dict[str, Fit], list[str]]:
    """Where each person has a folder, it overrules a file's name: CASIA gives one person's photos another's name."""
    homes = {path: lead[-1] for path, (lead, fields) in fits.items() if lead and "subject" in fields}
    homes = {path: home for path, home in homes.items() if home.isdigit() and len(home) == len(_who(fits[path].fields))}
    moved = [path for path, home in homes.items() if home != _who(fits[path].fields)]
    if 2 * len(moved) > len(homes):
        return dict(fits), []
    housed = {path: Fit(fits[path].lead[:-1], {**fits[path].fields, "subject": home}) for path, home in homes.items()}
    where = some(sorted({homes[path] for path in moved}))
    note = f"folder {where} holds {counted(len(moved), 'photo')} named after another person; the folder wins"
    return {**fits, **housed}, [note] if moved else []


def merges(coarse: Reading, fine: Reading) -> bool:
    """Whether one reading makes one palm of photos that the other gives to several."""
    shared = coarse.identities.keys() & fine.identities.keys()
    palms = grouped((coarse.identities[path].palm, fine.identities[path].palm) for path in shared)
    return any(len(own) > 1 for own in palms.values())


def _who(fields: Fields) -> str:
    return fields.get("subject") or fields["palm"]


def _unknown(lead: Folders) -> Folders:
    return tuple(name for name in lead if not field_of(name))


def _names_nobody(name: str) -> bool:
    return bool(FILLER.fullmatch(name) or OCCASION_WORD.fullmatch(name))
