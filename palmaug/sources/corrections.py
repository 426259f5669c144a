"""Applying a labels file's rows to a reading."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from unicodedata import normalize

from msgspec import structs

from palmaug.errors import counted, some
from palmaug.sources.label_cells import Row
from palmaug.sources.layouts import LAYOUTS
from palmaug.sources.names import folders_of, shared_depth, told_by
from palmaug.sources.reading import Reading, check_spellings, parts_apart, settled
from palmaug.sources.source import Identity, Source
from palmaug.sources.words import hand_in, part_of

LABELS, UNLISTED = "labels", "not in the labels file"


def by_labels(rows: Mapping[str, Row], paths: Sequence[str]) -> Reading:
    """Where the rows tell the palms, the paths tell only which photos lie in `train/` and `test/`."""
    wrappers = shared_depth(map(folders_of, rows))
    parts = {path: part_of(told_by(folders_of(path)[wrappers:]).get("part", "")) for path in rows}
    if "train" not in parts.values() or any(row.part for row in rows.values()):
        parts = {}
    identities = {
        path: Identity(palm=row.palm or f"{row.subject}_{row.hand}", part=parts.get(path))
        for path, row in rows.items()
        if row.palm or (row.subject and row.hand)
    }
    return Reading(
        LABELS, identities, {path: f"{UNLISTED}: add a row for it" for path in paths if path not in identities}
    )


def corrected(reading: Reading, rows: Mapping[str, Row]) -> Reading:
    """The reading with each row's cells in place of what the names tell."""
    identities, left_out, notes = dict(reading.identities), dict(reading.left_out), list(reading.notes)
    identities |= {path: _with_cells(identities[path], row) for path, row in rows.items() if path in identities}
    identities = settled(parts_apart(identities))
    if moves := {path: row for path, row in rows.items() if row.new_palm}:
        palms = {normalize("NFC", str(each.palm)): each for each in identities.values()}
        for path, row in moves.items():
            before = identities.get(path) or _with_cells(Identity(), row)
            identities[path] = _moved(before, row, palms.get(str(row.new_palm)))
            left_out.pop(path, None)
        if new := sorted({str(row.new_palm) for row in moves.values()} - palms.keys()):
            notes.append(f"the labels file adds {counted(len(new), 'palm')}: {some(new)}")
        identities = settled(identities)
    if rows or reading.layout not in LAYOUTS:  # PolyU's palms 01 and 001 are of two releases
        check_spellings({path: each for path, each in identities.items() if path not in rows or not rows[path].skip})
    left_out |= {path: row.skip for path, row in rows.items() if row.skip}
    return replace(reading, identities=identities, left_out=left_out, notes=notes)


def idle_rows(rows: Mapping[str, Row], reading: Reading, sources: Sequence[Source], cropped: bool) -> list[str]:
    """Notes on the corrections that change nothing. `reading` is that of the names alone."""
    causes: dict[str, list[str]] = {}
    for source in sources:
        if (row := rows.get(source.path)) is None or row.skip:
            continue
        if not source.ok and (reading.layout != LABELS or row.valleys or row.new_palm):
            causes.setdefault("the photo is left out anyway", []).append(source.path)
        elif row.valleys and cropped:
            causes.setdefault("crops have no valleys", []).append(source.path)
        elif row.new_palm and row.new_palm == reading.identities.get(source.path, Identity()).palm:
            causes.setdefault("the new palm is the old one", []).append(source.path)
        elif row == Row() or (row.ordered and not row.valleys):
            causes.setdefault("nothing is given", []).append(source.path)
    return [
        f"no effect of {counted(len(paths), 'row')} of the labels file, as {cause}: {some(paths)}"
        for cause, paths in causes.items()
    ]


def _with_cells(identity: Identity, row: Row) -> Identity:
    cells = {name: value for name in Identity.__struct_fields__ if (value := getattr(row, name))}
    if row.hand and identity.hand not in (None, row.hand):  # then it is the person's other palm
        cells |= {"palm": f"{row.subject or identity.subject or identity.palm}_{row.hand}"} | _own_capture(
            identity, row
        )
    return structs.replace(identity, **cells)


def _moved(identity: Identity, row: Row, target: Identity | None) -> Identity:
    """`target` is a photo of the new palm, if that has any."""
    if target is None:
        hand = row.hand or hand_in(str(row.new_palm)) or identity.hand
        target = Identity(palm=row.new_palm, subject=identity.subject, hand=hand)
    if identity.palm == target.palm:
        return identity
    capture = _own_capture(identity, row)
    return structs.replace(identity, palm=target.palm, subject=target.subject, hand=target.hand, **capture)


def _own_capture(identity: Identity, row: Row) -> dict[str, str]:
    """A photo that changes its palm is not that palm's capture of the same number."""
    capture = row.capture or identity.capture
    return {"capture": f"{identity.palm}/{capture}"} if capture and identity.palm else {}
