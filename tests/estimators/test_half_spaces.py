"""LPBN's initialisation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from benchmark.estimators import _base
from benchmark.estimators.product_nets.descent import sigmoid_products
from benchmark.estimators.product_nets.half_spaces import half_spaces, initial_half_spaces, kmeans


@pytest.fixture
def rng():
    return np.random.RandomState(0)


def test_sigmoids_are_one_half_at_midpoints_and_rise_toward_their_centre(rng):
    centres = rng.normal(size=(5, 3))
    weights, biases = half_spaces(centres, rng)
    for i, centre in enumerate(centres):
        others = np.delete(centres, i, axis=0)
        at_midpoints = expit((weights[i] * (centre + others) / 2).sum(axis=1) + biases[i])
        assert_allclose(at_midpoints, 0.5)
        assert_allclose(weights[i] @ centre + biases[i], cdist([centre], others)[0] / 2)
    assert_allclose(np.linalg.norm(weights, axis=2), 1)


def test_sharpened_products_are_the_voronoi_cells(rng):
    centres, X = rng.normal(size=(6, 2)), rng.normal(size=(200, 2))
    weights, biases = half_spaces(centres, rng)
    cells = sigmoid_products(X, 1e6 * weights, 1e6 * biases)
    assert_array_equal(cells.argmax(axis=1), cdist(X, centres).argmin(axis=1))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_kmeans_finds_separate_clusters(rng, offset):
    X, labels = make_blobs(300, 4, centers=5, cluster_std=0.1, random_state=0)
    means = [X[labels == label].mean(axis=0) for label in range(5)]
    assert cdist(means, kmeans(X + offset, 5, rng) - offset).min(axis=1).max() < 1e-5


def test_kmeans_is_as_tight_as_scikit_learns(rng):
    X = rng.normal(size=(500, 6))
    inertia = cdist(X, kmeans(X, 8, rng), "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.03 * KMeans(8, n_init=1, random_state=0).fit(X).inertia_


def test_kmeans_is_the_same_in_blocks(rng, monkeypatch):
    X = rng.normal(size=(100, 3))
    whole = kmeans(X, 4, np.random.RandomState(1))
    monkeypatch.setattr(_base, "CACHED_CELLS", 50)
    assert_allclose(kmeans(X, 4, np.random.RandomState(1)), whole)


@pytest.mark.parametrize("X", [np.ones((1, 2)), np.zeros((9, 2)), np.tile(np.eye(2) / 3, (5, 1))])
def test_too_few_distinct_rows_still_give_unit_normals(rng, X):
    weights, biases = initial_half_spaces(X, 5, rng)
    assert_allclose(np.linalg.norm(weights, axis=2), 1)
    assert np.isfinite(biases).all()
