"""Generated palms beside real ones: their scores under the competitive code, and a picture of some.

    python benchmarks/generated_palms.py PICTURE.png [SET...]

Each set gives the first and last capture of its first 300 palms, since a generated palm has two.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import palmaug
from palmaug.matching import competitive
from palmaug.synthetic.palms import draw_palms

PALMS = 300
ROWS, COLUMNS, SIZE, GAP = 2, 7, 128, 4  # of the picture: a palm in each column, and its captures below each other


def pairs_of(folder):
    data = palmaug.open(folder, families=["original"], synthetic=False)
    images, labels = data[:]
    rows = [found[[0, -1]] for palm in np.unique(labels) if len(found := np.flatnonzero(labels == palm)) > 1]
    return images[np.concatenate(rows[:PALMS])]


def print_scores(name, pairs):
    codes = competitive.encode(pairs)
    scores = competitive.similarity(codes[::2], codes[1::2], competitive.REACH_CELLS)
    genuine, impostor = np.diag(scores), scores[~np.eye(len(scores), dtype=bool)]
    rank_1 = 100 * np.mean(scores.argmax(axis=1) == np.arange(len(scores)))
    spreads = (f"{kind.mean():.3f} ± {kind.std():.3f}" for kind in (genuine, impostor))
    print(f"| {name} |", " | ".join(spreads), f"| {rank_1:.1f} |")


def save_picture(file):
    picture = Image.new("L", (COLUMNS * (SIZE + GAP) - GAP, ROWS * (SIZE + GAP) - GAP), 255)
    palms, samples = np.divmod(np.arange(ROWS * COLUMNS), ROWS)
    for palm, sample, image in zip(palms, samples, draw_palms(0, palms, samples, SIZE), strict=True):
        picture.paste(ImageOps.autocontrast(Image.fromarray(image)), (palm * (SIZE + GAP), sample * (SIZE + GAP)))
    picture.save(file)


if __name__ == "__main__":
    save_picture(sys.argv[1])
    print("| palms | genuine score | impostor score | rank-1, % |\n|---|---|---|---|")
    print_scores("generated", draw_palms(0, *np.divmod(np.arange(2 * PALMS), 2), 64))
    for folder in sys.argv[2:]:
        print_scores(Path(folder).name, pairs_of(folder))
