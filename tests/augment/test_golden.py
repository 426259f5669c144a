"""These digests are the kernels' version 1. Stored lazy sets and manifests rest on them: never update one."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import texture, variants_of

from palmaug.augment.tables import unrounded
from palmaug.recipe.variants import photo_key
from palmaug.roi.cut import cut
from palmaug.store.manifest import digest
from palmaug.synthetic.palms import draw_palms

STEPS = {
    "rotation_lossless": {"degrees": {"from": -360, "to": 360}},
    "rotation_loss": {"degrees": {"from": 0.5, "to": 359.5, "step": 0.5}},
    "shift": {"x_share": {"from": -0.2, "to": 0.2}, "y_share": {"from": -0.2, "to": 0.2}},
    "scale": {"factor": {"from": 0.5, "to": 2}},
    "perspective": {"x_tilt": {"from": -0.5, "to": 0.5}, "y_tilt": {"from": -0.5, "to": 0.5}},
    "lighting": {
        "gain": {"from": 0.5, "to": 2},
        "gamma": {"from": 0.3, "to": 3},
        "x_gradient": [-0.3, 0.2],
        "y_gradient": 0.1,
    },
    "blur": {"sigma_pixels": {"from": 0, "to": 4}},
    "frequency": {
        "low_gain": {"from": 0, "to": 2},
        "mid_gain": {"from": 0, "to": 2},
        "high_gain": {"from": 0, "to": 2},
    },
    "gaussian": {"sigma_levels": {"from": 0, "to": 60}},
    "salt_pepper": {"density": {"from": 0, "to": 0.3}},
}
OUTSIDE_THE_CHAIN = {
    "stretch": {"aspect_share": {"from": -0.2, "to": 0.2}, "shear_share": {"from": -0.2, "to": 0.2}},
    "shading": {"shade_share": {"from": 0, "to": 1}},
}
GOLDEN = {
    "rotation_lossless": "f0874f543fff0759d0fb9551fde8567a",
    "rotation_loss": "a11f9aa4f5a40213bb0b760ba70fd93e",
    "shift": "605976806c550f600aa9cde7d80aa1ab",
    "scale": "1217b381a26dccd368fd30f013cef378",
    "perspective": "3f94852a4fea67fb9300fd3bd4be543e",
    "lighting": "6e50e061157bccf6a08ca1a64bf89d4d",
    "blur": "c6c30cbeaa769ec13fe607933fd30505",
    "frequency": "e52b4d706a1e21229a24bd99ea940204",
    "gaussian": "e3036a057b217668d12e79a40a5ee981",
    "salt_pepper": "b3f139273bc7afc9a2157748e23a4b19",
    "chain": "f19c222c58a7fe58cb627face953a4c3",
    "cut": "e87843e6ba11e0d7f062084d5c5f527a",
    "stretch": "e816966776cf8384c85083f65ed56d50",
    "shading": "c6781d18daabd18bf52a57e1dc1732ac",
    "palms": "183ae1b4996446177666b4784eb8b7dd",
}


def made(name):
    if name == "cut":
        colour = np.stack([texture(200, seed) for seed in range(3)], axis=2)
        geometry = (15000, -2000, 30011, 9001, -9001, 30011)
        return np.stack([cut(photo, geometry, 48) for photo in (colour, texture(200))])
    if name == "palms":
        return np.concatenate([draw_palms(7, np.arange(8) // 2, np.arange(8), size).ravel() for size in (20, 64, 225)])
    names = [family for family in STEPS if family != "rotation_loss"] if name == "chain" else [name]
    steps = [{"family": family, **(STEPS | OUTSIDE_THE_CHAIN)[family]} for family in names]
    chain = {"family": "chain", "draws": 100, "steps": steps}
    key = photo_key(0, "0" * 64)
    return np.concatenate([variants_of(texture(size), chain, key=key).ravel() for size in (64, 37)])


@pytest.mark.parametrize("name", GOLDEN)
def test_golden(name):
    assert digest(made(name)) == GOLDEN[name]


def test_golden_on_a_cpu_without_vector_extensions(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::test_golden"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert f"{len(GOLDEN)} passed" in result.stdout, result.stdout


def test_no_table_entry_lies_near_a_rounding_tie():
    for table in unrounded():
        assert np.abs(table % 1 - 0.5).min() > 1e-6  # libraries differ by some 1e-10 here
