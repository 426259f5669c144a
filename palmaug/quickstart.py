"""The whole product on drawn hands: no data and no extra needed."""

from dataclasses import dataclass
from pathlib import Path

from palmaug.evaluation.measure import evaluate
from palmaug.evaluation.results import Evaluation
from palmaug.learn.training import train
from palmaug.pipeline.build import build
from palmaug.progress import Progress, silent
from palmaug.reports.preview import preview
from palmaug.synthetic.hands import write_hands
from palmaug.system.files import StrPath, write_atomic
from palmaug.system.folders import check_empty, contents, lock_folder, new_folder

PALMS, CAPTURES = 8, 6
MARK = ".palmaug-demo"  # lets the demo run again in its own folder


@dataclass(frozen=True)
class Demo:
    photos: Path
    set: Path
    preview: Path
    run: Path
    evaluation: Evaluation


def demo(out: StrPath = "demo", *, progress: Progress = silent) -> Demo:
    """Draw hands, build their set, write its preview, and train and evaluate AR-ELM on it.

    Parameters
    ----------
    out : path
        A new or empty folder, or that of an earlier demo.
    progress : callable, optional
        Called with a stage's name, the units done and the units in all.

    Returns
    -------
    Demo
        The paths `photos`, `set`, `preview` and `run`, and the `evaluation`.

    Examples
    --------
    >>> palmaug.demo().preview.name
    'preview.png'
    """
    folder = Path(out)
    photos, shards, picture, run = (folder / name for name in ("photos", "shards", "preview.png", "run"))
    if not (folder / MARK).exists():
        check_empty(folder)
    with lock_folder(folder):
        write_atomic(folder / MARK, b"")
        if not contents(photos):
            with new_folder(photos) as staging:
                write_hands(staging, PALMS, CAPTURES)
        build(photos, shards, jobs=1, progress=progress)  # one job compiles the kernels once
        preview(shards, picture)
        train(shards, "ar-elm", run, progress=progress)
        return Demo(photos, shards, picture, run, evaluate(run, progress=progress))
