"""Plain numpy versions of the compiled classifiers: references for tests and for timings.

They share no code with the package, and draw the same random numbers in the same order.
"""

import numpy as np
from scipy.optimize import minimize_scalar


def two_classes(n_rows, n_features, seed=0):
    """Overlapping classes with a curved boundary; y is -1 or +1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    score = X[:, 0] ** 2 + X[:, -1] - 0.8 + 0.5 * rng.normal(size=n_rows)
    return X, np.where(score > 0, 1.0, -1.0)


def gaussians(X, centres, variances):
    """Shape (n_rows, n_units)."""
    return np.exp(-0.5 * ((X[:, None] - centres) ** 2 / variances).sum(axis=2))


def boosting_search(cost, starts, low, high, iterations, tolerance):
    best = None
    for points in starts.copy():
        if best is not None:
            points[0] = best
        costs = np.array([cost(point) for point in points])
        shares = np.full(len(points), 1 / len(points))
        for _ in range(iterations):
            relative = costs / costs.sum()
            beta = shares @ relative / (1 - shares @ relative)
            shares *= beta ** (relative if beta <= 1 else 1 - relative)
            shares /= shares.sum()
            mean = shares @ points
            mirror = np.clip(2 * points[costs.argmin()] - mean, low, high)
            if (np.abs(mean - mirror) <= tolerance * (high - low)).all():
                break
            worst, pair = costs.argmax(), [cost(mean), cost(mirror)]
            points[worst], costs[worst] = (mirror if pair[1] < pair[0] else mean), min(pair)
        best = points[costs.argmin()].copy()
    return best, costs.min()


def forward_selection(X, y, seed, ridge=1e-4):
    """OFS at its default settings: the units as (centre, log variances), and the error counts."""
    rng, (n, d) = np.random.RandomState(seed), X.shape
    low = np.r_[X.min(axis=0), np.log(0.06 * d * X.var(axis=0))]
    high = np.r_[X.max(axis=0), np.log(6.0 * d * X.var(axis=0))]
    basis, phi, eta = np.empty((0, n)), np.zeros(n), np.ones(n)
    units, errors = [], []

    def extend(unit):
        p = np.exp((X - unit[:d]) ** 2 @ (-0.5 * np.exp(-unit[d:])))
        p -= (basis @ p) @ basis
        norm = p @ p
        leverage = p * p / (norm + ridge)
        return p, phi + y * p * (p @ y / (norm + ridge)) - leverage, eta - leverage

    def cost(unit):
        p, new_phi, new_eta = extend(unit)
        if p @ p <= 1e-8:
            return n + 1
        margins = new_phi / new_eta
        squares = (1 - margins) @ (1 - margins)
        return np.count_nonzero(margins <= 0) + squares / (squares + n)

    while True:
        centres = X[rng.randint(n, size=(20, 7))]
        starts = np.dstack([centres, rng.uniform(low[d:], high[d:], size=centres.shape)])
        unit, value = boosting_search(cost, starts, low, high, 200, 0.01)
        if errors and int(value) >= errors[-1]:
            return np.array(units), errors
        p, phi, eta = extend(unit)
        basis = np.vstack([basis, p / np.linalg.norm(p)])
        units.append(unit)
        errors.append(int(value))


def distances(X, centres):
    return (X * X).sum(axis=1)[:, None] - 2 * X @ centres.T + (centres * centres).sum(axis=1)


def starting_shape(X, w, centres):
    """Weighted k-means from `centres`, then the widths, as one vector."""
    centres = centres.copy()
    for _ in range(10):
        members = np.eye(len(centres))[distances(X, centres).argmin(axis=1)].T * w
        mass = members.sum(axis=1, keepdims=True)
        np.divide(members @ X, mass, out=centres, where=mass > 0)
    nearest = np.sqrt(np.sort(distances(centres, centres), axis=1)[:, 1:3])
    return np.r_[centres.ravel(), nearest @ [0.7, 0.3]]


def network_loss(shape, X, y, w, ridge=1e-6):
    """The loss, the outputs, and a function that gives the gradient."""
    k = len(shape) // (X.shape[1] + 1)
    centres, widths = shape[:-k].reshape(k, -1), shape[-k:]
    D = distances(X, centres)
    G = np.exp(D / -(widths**2))
    weighted = G.T * w
    a = np.linalg.solve(weighted @ G + ridge * np.eye(k), weighted @ y)
    outputs = G @ a

    def gradient():
        pull = weighted * (outputs - y) * (4 * a / widths**2)[:, None]
        by_centre = pull @ X - pull.sum(axis=1)[:, None] * centres
        return np.r_[by_centre.ravel(), np.einsum("ki,ik->k", pull, D) / widths]

    return w @ (y - outputs) ** 2 + ridge * a @ a, outputs, gradient


def network_outputs(X, y, w, n_centres, rng, distinct_rows):
    """Train one RBF network, and return its scores on the training rows."""
    start = distinct_rows[rng.permutation(len(distinct_rows))[:n_centres]]
    shape = starting_shape(X, w, start)
    state = network_loss(shape, X, y, w)
    distance, direction, previous = 0.5 * np.sqrt(X.var(axis=0).sum()), 0.0, None
    for _ in range(10):
        start_loss, gradient = state[0], state[2]()
        beta = 0 if previous is None else gradient @ (gradient - previous) / (previous @ previous)
        direction, previous = max(beta, 0) * direction - gradient, gradient
        if direction @ gradient >= 0:
            direction = -gradient
        length, slope = np.linalg.norm(direction), direction @ gradient
        step, best_step = distance / length, 0
        for _ in range(8):
            trial = network_loss(shape + step * direction, X, y, w)
            if trial[0] < state[0]:
                state, best_step = trial, step
            elif best_step:
                break
            bend = trial[0] - start_loss - slope * step
            ratio = min(max(-0.5 * slope * step / bend, 0.1), 3) if bend > 0 else 3
            if best_step and 0.55 < ratio < 1.8:
                break
            step *= ratio
        if not best_step:
            break
        shape, distance = shape + best_step * direction, best_step * length
    return state[1]


def adaboost_reg(X, y, n_centres, n_rounds, kappa, seed):
    """The votes, and the committee's scores on the training rows."""
    rng, n, distinct_rows = np.random.RandomState(seed), len(y), np.unique(X, axis=0)
    w, F, v, votes = np.full(n, 1 / n), np.zeros(n), np.zeros(n), []

    def terms(b, h):
        zeta = ((v + b * w) / (v + b * w).sum()) ** 2
        return np.exp(-y * (F + b * h) / 2 - kappa * n**2 * (sum(votes) + b) * zeta)

    for _ in range(n_rounds):
        h = np.sign(network_outputs(X, y, w, n_centres, rng, distinct_rows))
        b = minimize_scalar(lambda b, h=h: terms(b, h).sum(), bounds=(0, 10)).x
        F, v, w = F + b * h, v + b * w, terms(b, h) / terms(b, h).sum()
        votes.append(b)
    return np.array(votes), F / sum(votes)
