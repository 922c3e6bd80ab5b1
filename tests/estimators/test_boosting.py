import numpy as np
import pytest
from scipy import optimize

import plain_classifiers as plain
from benchmark.estimators import AdaBoostRBFClassifier, LPAdaBoostClassifier, QPAdaBoostClassifier
from benchmark.estimators._numerics.rbf_training import NetworkTrainer
from benchmark.estimators._numerics.soft_margins import (
    linear_program_votes,
    quadratic_program_votes,
)
from benchmark.estimators.gaussian_units.boosting import boost

ROWS, ROUNDS = 60, 12
X, y = plain.two_classes(ROWS, 4)


@pytest.fixture(scope="module")
def boosted():
    return boost(NetworkTrainer(X, y, 3), ROUNDS, 0.0, np.random.RandomState(0))


def test_without_penalty_the_votes_are_adaboosts(boosted):
    committee, margins = boosted
    weights = np.ones(ROWS)
    for vote, right in zip(committee.votes, margins.T > 0, strict=True):
        odds = weights[right].sum() / weights[~right].sum()
        assert vote == pytest.approx(np.clip(np.log(odds), 0, 10), abs=1e-4)
        weights[~right] *= np.exp(vote)


@pytest.mark.parametrize("kappa", [0.0, 0.01, 0.3])
def test_matches_plain_numpy(kappa):
    votes, scores = plain.adaboost_reg(X, y, 3, 5, kappa, seed=0)
    model = AdaBoostRBFClassifier(3, 5, kappa, scale_inputs=False, random_state=0).fit(X, y)
    assert model.models_[0].votes == pytest.approx(votes, abs=1e-3)
    assert model.decision_function(X) == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize("nu", [0.01, 0.3, 0.6, 1.0])
def test_linear_program_reaches_the_primal_optimum(boosted, nu):
    U, penalty = boosted[1], 1 / (nu * ROWS)
    primal = optimize.linprog(  # over (c, xi, rho)
        np.r_[np.zeros(ROUNDS), np.full(ROWS, penalty), -1],
        A_ub=np.c_[-U, -np.eye(ROWS), np.ones(ROWS)],
        b_ub=np.zeros(ROWS),
        A_eq=[np.r_[np.ones(ROUNDS), np.zeros(ROWS + 1)]],
        b_eq=[1],
        bounds=[(0, None)] * (ROUNDS + ROWS) + [(-1, 1)],
    )
    votes = linear_program_votes(U, nu)
    value = max(rho - penalty * np.maximum(rho - U @ votes, 0).sum() for rho in U @ votes)
    assert votes.sum() == pytest.approx(1)
    assert value == pytest.approx(-primal.fun, abs=1e-7)


@pytest.mark.parametrize("kappa", [0.03, 1.0, 30.0])
def test_quadratic_program_reaches_the_primal_optimum(boosted, kappa):
    U = boosted[1]
    primal = optimize.minimize(  # over (b, xi)
        lambda z: z[:ROUNDS] @ z[:ROUNDS] + kappa * z[ROUNDS:].mean(),
        np.ones(ROUNDS + ROWS),
        jac=lambda z: np.r_[2 * z[:ROUNDS], np.full(ROWS, kappa / ROWS)],
        method="SLSQP",
        bounds=optimize.Bounds(0),
        constraints=optimize.LinearConstraint(np.c_[U, np.eye(ROWS)], lb=1),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert quadratic_program_votes(U, kappa) == pytest.approx(primal.x[:ROUNDS], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "solve"),
    [
        (LPAdaBoostClassifier(3, ROUNDS, 0.4), linear_program_votes),
        (QPAdaBoostClassifier(3, ROUNDS, 0.4), quadratic_program_votes),
    ],
)
def test_programs_reweight_adaboosts_networks(boosted, model, solve):
    margins = boosted[1]
    votes = solve(margins, 0.4)
    model.set_params(scale_inputs=False, random_state=0).fit(X, y)
    assert y * model.decision_function(X) == pytest.approx(margins @ votes / votes.sum())


@pytest.mark.parametrize("kappa", [0.0, 10.0, 1e6])
def test_extreme_weights_stay_finite(kappa):
    for labels in (y, np.sign(X[:, 0])):
        model = AdaBoostRBFClassifier(8, 300, kappa, random_state=0).fit(X, labels)
        assert np.isfinite(model.models_[0].votes).all()
        assert model.score(X, labels) > 0.8


def test_a_large_nu_leaves_only_the_best_network_and_the_model_says_so():
    """One network has margin 1 on all rows but its errors, so its value is 1 − 2 error / nu."""
    noisy = np.where(np.arange(ROWS) % 5, y, -y)
    settings = {"n_centres": 3, "n_rounds": ROUNDS, "scale_inputs": False, "random_state": 0}
    margins = boost(NetworkTrainer(X, noisy, 3), ROUNDS, 0.0, np.random.RandomState(0))[1]
    model = LPAdaBoostClassifier(nu=0.9, **settings).fit(X, noisy)
    assert model.score(X, noisy) == (margins > 0).mean(axis=0).max()
    assert model.remark_ == "its votes collapse onto one network"
    assert AdaBoostRBFClassifier(**settings).fit(X, noisy).remark_ == ""
