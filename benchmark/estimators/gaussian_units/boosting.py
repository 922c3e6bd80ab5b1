"""AdaBoost over RBF networks, and its three soft-margin versions.

Rätsch, Onoda and Müller, "Soft margins for AdaBoost", Machine Learning 42(3), 2001.
"""

from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from benchmark.estimators._classifier import OneAgainstRestClassifier
from benchmark.estimators._constraints import COUNT, NON_NEGATIVE, POSITIVE, Constraints, Interval
from benchmark.estimators._numerics.rbf_training import NetworkTrainer
from benchmark.estimators._numerics.soft_margins import (
    History,
    choose_vote,
    linear_program_votes,
    quadratic_program_votes,
)
from benchmark.estimators._numerics.spherical_units import SphericalUnits
from benchmark.estimators._scaling import Array


class Committee(NamedTuple):
    """Networks that vote with their signs."""

    networks: SphericalUnits
    votes: Array

    def __call__(self, X: Array) -> Array:
        """The weighted mean of the signs, in [-1, 1]."""
        if not (voting := self.votes > 0).any():
            return np.zeros(len(X))
        voters, votes = (
            SphericalUnits(*(part[voting] for part in self.networks)),
            self.votes[voting],
        )
        # Summed in one order for every row, so that rows with the same signs tie exactly.
        return (votes[:, None] * _signs(voters(X))).sum(axis=0) / votes.sum()


def _signs(scores: Array) -> Array:
    return np.where(scores > 0, 1.0, -1.0)


def boost(
    trainer: NetworkTrainer, n_rounds: int, kappa: float, rng: np.random.RandomState
) -> tuple[Committee, Array]:
    """Run AdaBoost-Reg; also return y h_t(x) on the training rows, as (n_samples, n_rounds)."""
    y, row_weights = trainer.y, trainer.row_weights
    n_rows = len(y)
    history = History(np.zeros(n_rows), np.zeros(n_rows), 0.0, float(kappa) * n_rows**2)
    networks, votes = [], np.empty(n_rounds)
    margins, terms = np.empty((n_rounds, n_rows)), np.empty(n_rows)
    for t in range(n_rounds):
        networks.append(trainer.fit(rng))
        margins[t] = y * _signs(networks[t].on(trainer.network.rows, n_rows))
        votes[t] = vote = choose_vote(history, margins[t], row_weights, terms)
        history = History(
            history.margins + vote * margins[t],
            history.influence + vote * row_weights,
            history.votes + vote,
            history.penalty,
        )
        np.divide(terms, terms.sum(), out=row_weights)
    return Committee(SphericalUnits(*map(np.array, zip(*networks, strict=True))), votes), margins.T


class _BoostedNetworks(OneAgainstRestClassifier):
    _parameter_constraints: ClassVar[Constraints] = {
        **OneAgainstRestClassifier._parameter_constraints,
        "n_centres": COUNT,
        "n_rounds": COUNT,
        "random_state": ["random_state"],
    }
    n_centres: int
    n_rounds: int

    def _describe(self) -> None:
        self.model_size_ = self.models_[0].networks.widths.shape[1]
        collapsed = any(2 * votes.max() > votes.sum() for _, votes in self.models_)
        self.remark_ = "its votes collapse onto one network" if collapsed else ""

    def _row_width(self) -> int:
        return 3 * self.n_rounds


class AdaBoostRBFClassifier(_BoostedNetworks):
    """AdaBoost over RBF networks, or AdaBoost-Reg when `kappa` is positive.

    Parameters
    ----------
    n_centres : int
        The units in each `RBFNetworkClassifier`.
    n_rounds : int
        The networks in the committee.
    kappa : float
        How much to mistrust rows that have often had large weights. The paper's C is
        kappa n_samples²; useful values run from 1e-4 to 10.
    scale_inputs : bool
        Whether to z-score the inputs.
    random_state : int, RandomState or None
        Draws the rows at which each network's k-means starts.

    Attributes
    ----------
    model_size_ : int
        The centres in one network.
    remark_ : str
        Empty, unless one network holds over half of the votes and so decides every label.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_BoostedNetworks._parameter_constraints,
        "kappa": NON_NEGATIVE,
    }

    def __init__(
        self,
        n_centres: int = 10,
        n_rounds: int = 200,
        kappa: float = 0.0,
        *,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_centres = n_centres
        self.n_rounds = n_rounds
        self.kappa = kappa
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> Committee:
        return boost(NetworkTrainer(X, y, self.n_centres), self.n_rounds, self.kappa, rng)[0]


class _ReweightedNetworks(_BoostedNetworks):
    """AdaBoost's networks, with new votes from a program that `_shared_over` alone affects."""

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> tuple[Committee, Array]:
        return boost(NetworkTrainer(X, y, self.n_centres), self.n_rounds, 0.0, rng)

    def _finish_signs(self, boosted: tuple[Committee, Array]) -> Committee:
        committee, margins = boosted
        return committee._replace(votes=self._votes(margins))

    def _votes(self, margins: Array) -> Array:
        raise NotImplementedError


class LPAdaBoostClassifier(_ReweightedNetworks):
    """LP-Reg-AdaBoost: AdaBoost's networks, with the votes that maximise a soft margin.

    `nu`, in (0, 1], bounds the share of training rows that may fall short of the margin. Below
    about twice the error that cannot be avoided, the best margin is zero and the votes cancel. The
    other parameters and the attributes are those of `AdaBoostRBFClassifier`.
    """

    _shared_over = "nu"
    _parameter_constraints: ClassVar[Constraints] = {
        **_BoostedNetworks._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        n_centres: int = 10,
        n_rounds: int = 200,
        nu: float = 0.5,
        *,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_centres = n_centres
        self.n_rounds = n_rounds
        self.nu = nu
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _votes(self, margins: Array) -> Array:
        return linear_program_votes(margins, self.nu)


class QPAdaBoostClassifier(_ReweightedNetworks):
    """QP-Reg-AdaBoost: AdaBoost's networks, with the votes of a non-negative linear SVM.

    `kappa` weighs the mean hinge loss against the squared votes; useful values run from 0.03
    to 30. The other parameters and the attributes are those of `AdaBoostRBFClassifier`.
    """

    _shared_over = "kappa"
    _parameter_constraints: ClassVar[Constraints] = {
        **_BoostedNetworks._parameter_constraints,
        "kappa": POSITIVE,
    }

    def __init__(
        self,
        n_centres: int = 10,
        n_rounds: int = 200,
        kappa: float = 1.0,
        *,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_centres = n_centres
        self.n_rounds = n_rounds
        self.kappa = kappa
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _votes(self, margins: Array) -> Array:
        return quadratic_program_votes(margins, self.kappa)
