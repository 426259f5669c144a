import pytest

import palmaug


@pytest.fixture(scope="session")
def people(drawn_rois, tmp_path_factory):
    """8 palms of 8 unaugmented photos of 32×32. Photos 0 and 1 are one capture, and 5 to 7 a second session."""
    folder = tmp_path_factory.mktemp("people")
    rows = [f"palm-{p}/{k}.png,p{p},s{p},{1 + (k > 4)},{max(k, 1)}" for p in range(8) for k in range(8)]
    (folder / "labels.csv").write_text("\n".join(["path,palm,subject,session,capture", *rows]))
    palmaug.build(drawn_rois, folder / "set", "originals", input="roi", labels=folder / "labels.csv", size=32, jobs=1)
    palmaug.split(folder / "set", "subject", "people", train=4, test=4)
    return folder / "set"
