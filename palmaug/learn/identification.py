"""From photos to the palms of a run that they most resemble."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec import Struct

from palmaug.errors import PalmaugError, PhotoRefused
from palmaug.learn.run import Plan, Run, open_run
from palmaug.recipe.recipes import Count
from palmaug.sources.scan import MAX_FILE_BYTES
from palmaug.system.files import StrPath, checked, read_bytes


class Candidate(Struct, frozen=True):
    palm: str
    score: float  # higher is likelier; its scale is the model's own


class Identification(Struct, frozen=True):
    photo: str
    candidates: list[Candidate]  # the best first; none if the photo was refused
    refused: str | None = None  # why the photo gave no ROI


def identify(run: StrPath | Run, photos: StrPath | Iterable[StrPath], top: int = 3) -> list[Identification]:
    """The `top` likeliest of the run's palms for each photo, which goes through the same ROI step as the run's set.

    This ranks the known palms, so a stranger's hand gets a best palm too: it is no access control.
    """
    run, top = open_run(run), checked(top, Count, "top")
    model, results = run.model(), []
    for photo in [photos] if isinstance(photos, str | os.PathLike) else photos:
        try:
            roi = _roi(Path(photo), run.plan)
        except PhotoRefused as refusal:
            results.append(Identification(str(photo), [], str(refusal)))
            continue
        scores = model.scores(roi[None])[0]
        best = [palm for palm in np.argsort(-scores, kind="stable")[:top] if np.isfinite(scores[palm])]
        results.append(Identification(str(photo), [Candidate(run.plan.palms[k], float(scores[k])) for k in best]))
    return results


def _roi(photo: Path, plan: Plan) -> np.ndarray:
    from palmaug.roi.cropping import crop  # these load Numba and Pillow, which the rest of `learn` can do without
    from palmaug.sources.decode import decode

    try:
        data = read_bytes(photo, "the photo", MAX_FILE_BYTES)
    except (PalmaugError, OSError) as error:
        raise PhotoRefused(f"unreadable: {error}") from None
    return crop(decode(data), plan.recipe.roi, plan.input).roi
