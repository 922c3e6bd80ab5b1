"""The votes of boosted hypotheses, after Rätsch, Onoda and Müller, Machine Learning 42(3), 2001.

`margins` is the matrix U of shape (n_samples, n_rounds): +1 where a hypothesis is right, else -1.
The two programs are recalled, and have not been checked against the paper.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from benchmark.estimators._numerics.gaussians import exp_in_place
from benchmark.estimators._numerics.jit import in_place, internal
from benchmark.estimators._scaling import Array

MAX_VOTE = 10.0
_GOLDEN = (math.sqrt(5) - 1) / 2
_GOLDEN_STEPS = 32  # narrows the vote to 2e-6


class History(NamedTuple):
    """Sums over the earlier rounds, each round weighted by its vote b."""

    margins: Array  # y F(x)
    influence: Array  # v, the sum of a row's weights
    votes: float  # B
    penalty: float  # C


@in_place
def choose_vote(history: History, margins: Array, row_weights: Array, terms: Array) -> float:
    """The vote in [0, MAX_VOTE] that minimises AdaBoost-Reg's loss, by golden section.

    `margins` and `row_weights` are the new hypothesis's. `terms` receives the rows' terms of the
    loss at that vote, up to a common factor.
    """
    low, high = 0.0, MAX_VOTE
    best = low + _GOLDEN * (high - low)
    best_loss = _log_loss(best, history, margins, row_weights, terms)
    for _ in range(_GOLDEN_STEPS):
        trial = low + _GOLDEN * (best - low)
        loss = _log_loss(trial, history, margins, row_weights, terms)
        if loss < best_loss:
            high, best, best_loss = best, trial, loss
        else:
            low, high = high, trial  # reversed, so that the longer part lies toward `low`
    _log_loss(best, history, margins, row_weights, terms)
    return best


@internal
def _log_loss(
    vote: float, history: History, margins: Array, row_weights: Array, terms: Array
) -> float:
    """log sum_i exp(-y_i F(x_i) / 2 - C B zeta_i), where B zeta_i = v_i² / B as sum(v) = B."""
    past_margins, past_influence = history.margins, history.influence
    factor = history.penalty / (history.votes + vote)
    for i in range(len(terms)):
        influence = past_influence[i] + vote * row_weights[i]
        terms[i] = -0.5 * (past_margins[i] + vote * margins[i]) - factor * influence * influence
    largest = -math.inf
    for i in range(len(terms)):
        largest = terms[i] if terms[i] > largest else largest
    for i in range(len(terms)):
        terms[i] -= largest
    exp_in_place(terms)
    total = 0.0
    for i in range(len(terms)):
        total += terms[i]
    return largest + math.log(total)


def linear_program_votes(margins: Array, nu: float) -> Array:
    """The c >= 0 that maximises rho - sum(xi) / (nu n), with U c >= rho - xi and sum(c) = 1.

    These are the multipliers of the dual, which seeks the row weights, each at most 1 / (nu n),
    that maximise the least weighted error. Its matrix holds only the mistakes, so it is sparse.
    """
    n_rows, n_rounds = margins.shape
    mistakes = sparse.csc_array(margins.T < 0, dtype=np.float64)
    least_error = np.append(np.zeros(n_rows), 1.0)
    # The weights are scaled to at most 1, which suits the solver's absolute tolerances.
    result = optimize.linprog(
        -least_error,
        A_ub=sparse.hstack([-mistakes, np.ones((n_rounds, 1))]),
        b_ub=np.zeros(n_rounds),
        A_eq=[1 - least_error],
        b_eq=[nu * n_rows],
        bounds=[(0, 1)] * n_rows + [(None, None)],
        method="highs-ds",
        options={"presolve": False},
    )
    if not result.success:
        raise ArithmeticError(f"The linear program for nu={nu} was not solved: {result.message}")
    return np.maximum(-result.ineqlin.marginals, 0)


def quadratic_program_votes(margins: Array, kappa: float) -> Array:
    """The b >= 0 that minimises |b|² + kappa mean(xi), with U b >= 1 - xi, through its dual."""
    n_rows = len(margins)
    cap = kappa / n_rows

    def votes(shares: Array) -> Array:
        return 0.5 * cap * np.maximum(shares @ margins, 0)

    def dual(shares: Array) -> tuple[float, Array]:
        """In terms of alpha / cap, and divided by cap, so that the tolerances suit any kappa."""
        b = votes(shares)
        return b @ b / cap - shares.sum(), margins @ b - 1

    result = optimize.minimize(
        dual, np.zeros(n_rows), jac=True, method="L-BFGS-B", bounds=optimize.Bounds(0, 1)
    )
    return votes(result.x)
