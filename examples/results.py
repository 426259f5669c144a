"""A paper's results: two methods and a baseline, on each set and with two seeds, as one table and one DET figure.

python examples/results.py tongji casia iitd
"""

import sys
from pathlib import Path

import palmaug

METHODS = {"PCA": "pca", "Gabor + LDA": "gabor-lda"}  # your own network goes to `evaluate` in just the same way

results = []
for folder in sys.argv[1:]:
    for seed in (0, 1):
        split = palmaug.split(folder, "palm", f"half-{seed}", seed=seed, train=0.5, test=0.5).name
        for name, model in METHODS.items():
            run = palmaug.train(folder, model, f"runs/{Path(folder).name}-{model}-{seed}", split, seed=seed)
            results.append(palmaug.evaluate(run, "originals", name=name))
        results.append(palmaug.evaluate("linecode", on=folder, split=split))

print(palmaug.table(results, out="table.tex", columns="set", figures=["eer", "rank-1"], decimals=2))
palmaug.plot(results, "det", "det.pdf")
