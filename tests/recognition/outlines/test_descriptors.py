import numpy as np
import pyefd
import pytest
from drawings import drawn, lobed
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from simcore.recognition.outlines import outlines_of
from simcore.recognition.outlines.fourier import coefficients, descriptors
from simcore.recognition.outlines.sparse import Dictionary, pursue


def uneven(seed):
    """With corners that are not evenly spaced, and no symmetry."""
    random = np.random.default_rng(seed)
    curve = lobed(3, random)[np.sort(random.choice(200, 60, replace=False))]
    return curve + 0.3 * curve.conj() + 0.1 * curve**2


@pytest.mark.parametrize("seed", range(6))
def test_coefficients_and_descriptors_are_those_of_pyefd(seed):
    curve = uneven(seed)
    closed = np.column_stack([curve.real, curve.imag])[[*range(60), 0]]
    np.testing.assert_allclose(
        coefficients(curve[None]).reshape(6, 4), pyefd.elliptic_fourier_descriptors(closed, 6), atol=1e-12
    )
    theirs = pyefd.elliptic_fourier_descriptors(closed, 6, normalize=True)
    theirs *= np.sign(theirs[0, 0])  # pyefd may leave the major axis along −x
    other_end = theirs * np.array([1, -1] * 3)[:, None]
    assert min(np.abs(descriptors(curve[None])[0] - own.ravel()[3:]).max() for own in (theirs, other_end)) < 1e-10


@given(
    st.integers(0, 99),
    st.floats(0.01, 100),
    st.floats(0, 7),
    st.complex_numbers(max_magnitude=500),
    st.integers(0, 59),
    st.sampled_from([1, -1]),
)
def test_descriptors_ignore_position_scale_rotation_start_and_direction(seed, scale, angle, shift, start, direction):
    curve = uneven(seed)
    moved = np.roll(curve, start)[::direction] * scale * np.exp(1j * angle) + shift
    np.testing.assert_allclose(descriptors(moved[None]), descriptors(curve[None]), atol=1e-7)


def regular(sides):
    return np.exp(2j * np.pi * np.arange(sides) / sides)


SYMMETRIC = {
    "isosceles triangle": np.array([-2, 2, 1j]),
    "tall triangle": np.array([-1, 1, 5j]),
    "rectangle": np.array([0, 3, 3 + 1j, 1j]),
    "trapezium": np.array([-3, 3, 1 + 2j, -1 + 2j]),
    "parallelogram": np.array([0, 3, 4 + 1j, 1 + 1j]),
    "star": regular(10) * np.tile([1, 0.4], 5),
    "cross": np.outer(regular(4), [3 - 1j, 3 + 1j, 1 + 1j]).ravel(),
    "pinwheel": np.outer(regular(3), [1, 3 + 1j, 1 + 1.2j]).ravel(),
    "nearly a square": regular(4) + np.array([0.01, 0, 0, 0.004j]),
} | {f"{sides} sides": regular(sides) for sides in (3, 4, 5, 6, 7, 8, 64)}


@pytest.mark.parametrize("name", SYMMETRIC)
def test_symmetric_shape_has_one_set_of_descriptors_at_any_angle_start_and_direction(name):
    corners, random = SYMMETRIC[name], np.random.default_rng(0)
    angles = np.concatenate([np.radians(np.arange(0, 360, 15)), random.uniform(0, 7, 40)])
    moved = [np.roll(corners, n)[:: random.choice([1, -1])] * np.exp(1j * angle) + n for n, angle in enumerate(angles)]
    for precision, tolerance in {complex: 1e-9, np.complex64: 1e-4}.items():
        found = descriptors(np.array(moved, precision))
        np.testing.assert_allclose(found - descriptors([corners]), 0, atol=tolerance)


def test_square_has_the_harmonics_of_its_fourier_series():
    """From a corner, a square is the sum of exp(ikt) / k² over k = 1, −3, 5, …"""
    expected = np.zeros((6, 4))
    expected[[0, 2, 4], 0], expected[[0, 2, 4], 3] = [1, 1 / 9, 1 / 25], [1, -1 / 9, 1 / 25]
    np.testing.assert_allclose(descriptors([regular(4) * np.exp(0.5j)])[0], expected.ravel()[3:], atol=1e-12)


@pytest.mark.parametrize("name", ["isosceles triangle", "trapezium", "star", "3 sides", "4 sides", "6 sides"])
def test_traced_symmetric_shape_has_the_descriptors_of_its_polygon_at_any_angle(name):
    corners = SYMMETRIC[name] / np.abs(SYMMETRIC[name]).max()
    images = [drawn(corners * np.exp(1j * angle), (128, 128), 55) for angle in np.radians(np.arange(0, 360, 10))]
    np.testing.assert_allclose(descriptors(outlines_of(images).points) - descriptors([corners]), 0, atol=0.03)


def test_pursuit_picks_the_atoms_and_weights_of_scikit_learn():
    random = np.random.default_rng(0)
    atoms, vectors = random.standard_normal((80, 20)), random.standard_normal((30, 20))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    chosen, weights = pursue(atoms, vectors, 5)
    dense = np.zeros((30, 80))
    np.put_along_axis(dense, chosen, weights, axis=1)
    np.testing.assert_allclose(dense, orthogonal_mp(atoms.T, vectors.T, n_nonzero_coefs=5).T, atol=1e-8)


def test_vector_goes_to_the_class_whose_atoms_rebuild_it_and_not_to_the_nearest_atom():
    dictionary = Dictionary.of(np.array([[1.0, 0, 0], [0, 1, 0], [1, 1, 0.4]]), np.array([0, 0, 1]), 3)
    assert dictionary.scores(np.array([[1, 1, 0.02], [1, 1, 0.4]])).argmax(axis=1).tolist() == [0, 1]
