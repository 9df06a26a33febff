import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sympatry.occurrences.screen.rings import count_in_rings, into_cubes
from sympatry.occurrences.tiles.grid import in_space


@given(
    st.sampled_from([(0, 0), (89.99, 10), (-45, 180), (50, -120)]),
    st.sampled_from([0.5, 30, 1000, 100_000]),
    st.integers(0, 300),
)
def test_rings_hold_what_brute_force_finds_anywhere_and_with_copies(centre, radius, size):
    rng = np.random.default_rng(size)
    spots = in_space(*(np.array(centre) + rng.normal(0, radius / 1e5, (100, 2))).T)
    one, other = spots[rng.integers(100, size=200)], spots[rng.integers(100, size=size)]
    expected = np.histogram(cdist(one, other), np.linspace(0, radius, 8))[0]
    assert expected.sum() >= size
    assert count_in_rings(one, into_cubes(other, radius), radius, 7).tolist() == expected.tolist()
