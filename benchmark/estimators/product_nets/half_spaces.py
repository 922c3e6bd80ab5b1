"""LPBN's starting point: k-means centres, and the half-spaces that tell each from the others."""

import numpy as np

from benchmark.estimators._base import cached_blocks
from benchmark.estimators._scaling import Array

MAX_ROUNDS = 30
# Rounds stop when the centres' summed squared move is this share of the mean feature variance.
TOLERANCE = 1e-4


def initial_half_spaces(X: Array, n_basis: int, rng: np.random.RandomState) -> tuple[Array, Array]:
    """`half_spaces` between `n_basis` k-means centres of X, as in section III-B of the paper."""
    return half_spaces(kmeans(X, n_basis, rng), rng)


def half_spaces(centres: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    """Weights of shape (N, N − 1, n_features) and biases of shape (N, N − 1), for N centres.

    Row i has a unit for each other centre in order, whose w·x + b is the signed distance from the
    plane midway between the two, positive on the side of centre i. Centres that coincide are parted
    by a random plane through them.
    """
    n_centres, n_features = centres.shape
    normals = centres[:, None] - centres
    first, second = np.nonzero(np.triu(np.linalg.norm(normals, axis=2) == 0, 1))
    normals[first, second] = rng.standard_normal((len(first), n_features))
    normals[second, first] = -normals[first, second]
    others = ~np.eye(n_centres, dtype=bool)
    weights = normals[others]
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    biases = -0.5 * np.einsum("uk,uk->u", weights, (centres[:, None] + centres)[others])
    return weights.reshape(n_centres, -1, n_features), biases.reshape(n_centres, -1)


def kmeans(X: Array, n_centres: int, rng: np.random.RandomState) -> Array:
    """Centres of shape (n_centres, n_features), by Lloyd's rounds from greedy k-means++ seeds.

    Centres repeat when X has too few distinct rows. scikit-learn's KMeans refuses too few rows, and
    its set-up alone is a large part of a small fit.
    """
    origin = X.mean(axis=0)  # far from the origin, distances by matrix product would cancel
    # A point a column, ending in a one: the same products then give offsets and counts as well.
    points = np.ones((X.shape[1] + 1, len(X)))
    np.subtract(X.T, origin[:, None], out=points[:-1])
    squares = np.einsum("kn,kn->n", points[:-1], points[:-1])
    centres = _seed_centres(points[:-1], squares, n_centres, rng)
    settled = TOLERANCE * squares.mean() / X.shape[1]
    width = len(points) + n_centres
    blocks = [points[:, block] for block in cached_blocks(len(X), width)]
    for _ in range(MAX_ROUNDS):
        moves = _move_to_means(centres, blocks)
        centres += moves
        if np.vdot(moves, moves) <= settled:
            break
    return centres + origin


def _move_to_means(centres: Array, blocks: list[Array]) -> Array:
    """From each centre to the mean of its points, or zero if it has none. Ties count for both."""
    offsets = -0.5 * (centres * centres).sum(axis=1, keepdims=True)
    scorers = np.concatenate([centres, offsets], axis=1)
    totals = np.zeros(scorers.shape)
    for points in blocks:
        closeness = scorers @ points
        totals += (closeness == closeness.max(axis=0)).astype(float) @ points.T
    sums, counts = totals[:, :-1], totals[:, -1:]
    return (sums - counts * centres) / np.maximum(counts, 1)


def _seed_centres(
    points: Array, squares: Array, n_centres: int, rng: np.random.RandomState
) -> Array:
    """Arthur and Vassilvitskii's seeding (2007), keeping the best of a few draws each time."""
    n_draws = 2 + int(np.log(n_centres))
    chosen, nearest = [], np.full(len(squares), np.inf)
    drawn = rng.randint(len(squares), size=1)
    for _ in range(n_centres):
        distances = -2 * points[:, drawn].T @ points
        distances += squares
        distances += squares[drawn, None]
        np.minimum(distances, nearest, out=distances)
        best = distances.sum(axis=1).argmin()
        chosen.append(drawn[best])
        nearest = np.maximum(distances[best], 0)
        cumulative = nearest.cumsum()
        drawn = cumulative[:-1].searchsorted(rng.random_sample(n_draws) * cumulative[-1])
    return points[:, chosen].T
