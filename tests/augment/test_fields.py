import numpy as np
import pytest
from scipy import ndimage

from palmaug.augment.fields import add_fields, add_lattices


@pytest.mark.parametrize(("knots", "size"), [(3, 16), (9, 37), (34, 64), (66, 64)])
def test_a_lattice_gives_scipys_quadratic_spline(knots, size):
    lattice = np.random.default_rng(0).normal(size=(1, knots, knots)).astype(np.float32)
    out = np.ones((1, size, size), np.float32)
    add_lattices(lattice, out)
    places = (np.indices((size, size)) + 0.5) * (knots - 2) / size + 0.5
    assert out[0] == pytest.approx(1 + ndimage.map_coordinates(lattice[0], places, order=2, prefilter=False), abs=1e-5)


@pytest.mark.parametrize("cells", [1, 5, 24])
def test_a_field_has_the_spread_asked_for(cells):
    out = np.zeros((3000, 47, 47), np.float32)
    add_fields(np.arange(len(out), dtype=np.uint64), cells, 0.5, out)
    assert (out.mean(), out.std()) == pytest.approx((0, 0.5), abs=0.02)
