"""Where the names leave a choice: crop a sample of the photos, and mark the options that the pictures confirm."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import structs

from palmaug.errors import PalmaugError
from palmaug.matching.gallery import Gallery
from palmaug.matching.suspects import Groups
from palmaug.pipeline.cropper import Cropper
from palmaug.pipeline.name_check import confirm
from palmaug.pipeline.sample_check import check_sample
from palmaug.pipeline.workers import Workers
from palmaug.pipeline.workspace import Files, PhotoFile, Workspace, in_tasks
from palmaug.progress import Progress
from palmaug.recipe.recipes import Input, Roi
from palmaug.sources.groups import spread
from palmaug.sources.labels.offers import Offer, Undecided
from palmaug.sources.photos.scan import find_photos, hash_files
from palmaug.sources.source import Source

ALL_PHOTOS = 96  # up to so many, the sample is all of them
ANCHORS, PARTNERS = 8, 4  # photos spread over the source; and photos that each option gives to an anchor's palm
SIZE = 64  # pixels


def with_marks(stop: Undecided, src: Path, roi: Roi, input: Input, jobs: int | None, progress: Progress) -> Undecided:
    """The same stop, with the options marked if the photos can be cropped. Nothing is written."""
    settings = structs.replace(roi, size=SIZE, colour=False, mirror=None, turn=0)
    try:
        rois = _rois(_sample(stop.offers), src, Cropper(settings, input, None), jobs, progress) if stop.offers else {}
    except PalmaugError:  # the build that follows the user's choice will tell of it
        return stop
    if len(rois) < 2:
        return stop
    gallery = Gallery.read(np.stack(list(rois.values())).__getitem__, list(range(len(rois))))
    return Undecided(stop.doubt, *confirm(stop.offers, Groups(gallery, list(rois))))


def _rois(
    paths: list[str], src: Path, cropper: Cropper, jobs: int | None, progress: Progress
) -> dict[Source, np.ndarray]:
    """Each photo is under a name of its own, so that it is sought among all the rest."""
    photos = find_photos(src)
    hashes = zip(paths, hash_files([photos[path] for path in paths], progress), strict=True)
    files = {path: PhotoFile(photos[path], sha256) for path, sha256 in hashes if isinstance(sha256, str)}
    sources = [Source(path=path, palm=path) for path in files]
    with Workers(jobs, None, len(in_tasks(sources))) as workers:
        space = Workspace(src, files, src, workers, progress)
        cropper = check_sample(cropper, sources, space).cropper
        tasks = [(cropper, share, space.files_for(share)) for share in in_tasks(sources)]
        return {source: picture for crops in space.run(_crop, tasks) for source, picture in crops}


def _sample(offers: Sequence[Offer]) -> list[str]:
    """Photos on which the options disagree, if they do anywhere."""
    paths = np.array(sorted({path for offer in offers for path in offer.labelling.identities}), object)
    if len(paths) <= ALL_PHOTOS:
        return paths.tolist()
    anchors = np.random.default_rng(0).choice(paths, ANCHORS, replace=False)
    sample = set(anchors)
    for identities in (offer.labelling.identities for offer in offers):
        palms = defaultdict(list)
        for path, identity in identities.items():
            palms[identity.palm].append(path)
        for anchor in identities.keys() & set(anchors):
            sample.update(spread(np.array(palms[identities[anchor].palm], object), PARTNERS))
    return sorted(sample)


def _crop(cropper: Cropper, sources: Sequence[Source], files: Files) -> list[tuple[Source, np.ndarray]]:
    crops = ((source, cropper.crop(source, files[source.path]).picture) for source in sources)
    return [(source, picture) for source, picture in crops if picture is not None]
