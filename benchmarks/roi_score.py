"""Judge crops by how well those of one palm match each other.

    palmaug roi PHOTOS --out CROPS --finder outline
    python benchmarks/roi_score.py CROPS [MORE_CROPS] --photos N

CROPS has a folder for each palm. N counts the distinct photos, so that a refused one counts against the finder. With
several folders, the photos take their crop from each in turn, which shows whether two finders' crops match.

The matcher is a fixed competitive code (Kong and Zhang, 2004). It tries small shifts but no turn and no change of
scale, so alignment decides.
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.metrics import roc_curve

SIZE = 128  # pixels
CELL = 4  # pixels between two samples of the code
REACH = 3  # cells by which a crop may be shifted
DIRECTIONS = 6
SIGMA, WAVELENGTH, KERNEL = 5.6, 1 / 0.0916, 35  # of the Gabor filters, in pixels

ANGLES = np.linspace(0, np.pi, DIRECTIONS, endpoint=False)
GABORS = np.array([cv2.getGaborKernel((KERNEL,) * 2, SIGMA, angle, WAVELENGTH, 1, 0).ravel() for angle in ANGLES])
FILTERS = (GABORS - GABORS.mean(axis=1, keepdims=True)).T.astype(np.float32)


def code(crop: np.ndarray) -> np.ndarray:
    """For each cell, the direction of its darkest line, as a point on the unit circle: (32, 32, 2)."""
    image = np.pad(cv2.resize(crop, (SIZE, SIZE), interpolation=cv2.INTER_AREA), KERNEL // 2, "reflect")
    patches = sliding_window_view(image.astype(np.float32), (KERNEL, KERNEL))[CELL // 2 :: CELL, CELL // 2 :: CELL]
    doubled = 2 * ANGLES[(patches.reshape(-1, KERNEL**2) @ FILTERS).argmin(axis=1)].reshape(patches.shape[:2])
    return np.dstack([np.cos(doubled), np.sin(doubled)]).astype(np.float32)


def scores(codes: np.ndarray) -> np.ndarray:
    """Each pair's agreement at its best shift, whichever of the two is shifted."""

    def window(top: int, left: int) -> np.ndarray:
        inner = codes.shape[1] - 2 * REACH
        return codes[:, top : top + inner, left : left + inner].reshape(len(codes), -1)

    middle, best = window(REACH, REACH), np.full((len(codes),) * 2, -np.inf, np.float32)
    for top, left in itertools.product(range(2 * REACH + 1), repeat=2):
        np.maximum(best, middle @ window(top, left).T, out=best)
    return np.maximum(best, best.T)


def judge(crops: list[np.ndarray], palms: list[str]) -> tuple[np.ndarray, float]:
    """Whether each crop's nearest neighbour is of its own palm, and the EER over all pairs, in per cent."""
    table = scores(np.array([code(crop) for crop in crops]))
    np.fill_diagonal(table, -np.inf)
    labels = np.unique(palms, return_inverse=True)[1]
    pairs = np.tri(len(labels), k=-1, dtype=bool)
    false_accepts, true_accepts, _ = roc_curve((labels[:, None] == labels)[pairs], table[pairs])
    return labels[table.argmax(axis=1)] == labels, 100 * np.maximum(false_accepts, 1 - true_accepts).min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crops", type=Path, nargs="+")
    parser.add_argument("--photos", type=int, required=True)
    arguments = parser.parse_args()
    names = sorted({path.relative_to(folder) for folder in arguments.crops for path in folder.glob("*/*.png")})
    paths = [path for folder, name in zip(itertools.cycle(arguments.crops), names) if (path := folder / name).exists()]
    matched, eer = judge([np.asarray(Image.open(path).convert("L")) for path in paths], [p.parent.name for p in paths])
    print(f"{len(paths)} crops of {arguments.photos} photos: ", end="")
    print(f"usable {100 * matched.sum() / arguments.photos:.2f} %, EER {eer:.2f} %")


if __name__ == "__main__":
    main()
