"""Install palmaug into the environment of this Python, and keep the OpenCV that it has: python install.py [EXTRA ...]

All of OpenCV's packages write to the one folder `cv2`, and a project cannot ask pip for any one of them. So a plain
`pip install .` would lay the headless build over `opencv-python`, after which `cv2.imshow` fails.
"""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent
HEADLESS = "opencv-python-headless"


def requirements(extras: list[str]) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    known = project["optional-dependencies"]
    if unknown := [extra for extra in extras if extra not in known]:
        sys.exit(f"error: there is no extra {unknown[0]}; choose from {', '.join(known)}")
    opencv, *_ = packages_distributions().get("cv2", [HEADLESS])
    wanted = [*project["dependencies"], *(each for extra in extras for each in known[extra])]
    return [each.replace(HEADLESS, opencv) for each in wanted]


if __name__ == "__main__":
    for arguments in (requirements(sys.argv[1:]), ["--no-deps", str(ROOT.absolute())]):
        if status := subprocess.call([sys.executable, "-m", "pip", "install", *arguments]):
            sys.exit(status)
