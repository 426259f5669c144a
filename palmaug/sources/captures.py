"""What one capture is: the photos that no split may part, and that no test may compare with each other."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from palmaug.sources.groups import sharing
from palmaug.sources.source import Source


def captures_of(sources: Sequence[Source], photos: Sequence[int]) -> list[list[int]]:
    """The photos in groups: one shot's bands, a photo's copies, and files of a palm that give the very same ROI.

    They may be of many palms, and one call for all is quickest. The groups, and the photos in each, keep their order.
    """
    chosen = [sources[index] for index in photos]
    names = defaultdict(list)
    for source in chosen:
        names[source.palm].append((source.session, source.capture, source.band))
    # As in train/anna/1_red.png beside test/anna/1_red.png.
    numbered_by_part = {palm for palm, own in names.items() if len(set(own)) < len(own)}

    def marks(source: Source) -> list[Hashable]:
        part = source.part if source.palm in numbered_by_part or not source.band else None
        name = source.capture and (source.session, source.capture, part)
        own = {"file": source.copy_of or source.path, "roi": source.roi_digest, "name": name}
        return [(source.palm, kind, mark) for kind, mark in own.items() if mark]

    captures = defaultdict(list)
    for index, capture in zip(photos, sharing([marks(source) for source in chosen]).tolist(), strict=True):
        captures[capture].append(index)
    return list(captures.values())


def captures_by_palm(sources: Sequence[Source], palms: dict[str, list[int]]) -> dict[str, list[list[int]]]:
    """The same for each palm's photos, as `by_palm` gives them."""
    captures = defaultdict(list)
    for capture in captures_of(sources, [index for photos in palms.values() for index in photos]):
        captures[str(sources[capture[0]].palm)].append(capture)
    return dict(captures)
