"""Which files of a palm are one capture, and so must not be parted."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from palmaug.sources.source import Source


def captures_of(sources: Sequence[Source], photos: Sequence[int]) -> list[list[int]]:
    """A palm's photos in groups: one capture's bands, a photo's copies, and files that give the very same ROI.

    The groups, and the photos in each, keep the order of `photos`.
    """
    names = [(sources[index].session, sources[index].capture, sources[index].band) for index in photos]
    numbered_by_part = len(set(names)) < len(names)  # as in train/anna/1_red.png beside test/anna/1_red.png
    parents: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = node = parents[parent]
        return node

    for index in photos:
        source = sources[index]
        marks: list[Hashable] = [("file", source.copy_of or source.path), ("roi", source.roi_digest or index)]
        if source.capture:
            marks.append((source.session, source.capture, source.part if numbered_by_part or not source.band else None))
        for mark in marks:
            parents[root(mark)] = root(index)
    groups = defaultdict(list)
    for index in photos:
        groups[root(index)].append(index)
    return list(groups.values())
