"""How long a review page takes to open in Chromium, from disk, and to find a photo.

    python benchmarks/review_page.py PAGE.html

Write the page with `palmaug build ... --review PAGE.html`. It needs the package playwright, and chromium on the PATH.
"""

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

file = Path(sys.argv[1]).absolute()
with sync_playwright() as driver:
    tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
    steps = {
        "open": lambda: tab.goto(file.as_uri()),
        "show all palms": lambda: tab.locator("#show-palms").click(),
        "find a photo": lambda: tab.get_by_role("searchbox").fill(tab.evaluate("page.photos.at(-1).path")),
    }
    for name, step in steps.items():
        started = time.perf_counter()
        step()
        tab.evaluate(PAINTED)
        print(f"{name}: {time.perf_counter() - started:.2f} s")
    print(f"{tab.evaluate('page.photos.length'):,} photos, {file.stat().st_size / 1e6:.0f} MB")
