"""Posterior samples of a sum of products of sigmoids, on standardised inputs and targets.

A weight is a Student-t variable times its input's scale and a shared scale, both log-normal. The
chain moves the scales as factors of the weights. Drawing them given the weights would be simpler,
but small errors in the chain's temperature then compound until the scales run away.
"""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.batch_kernel import AMOUNTS
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import (
    Dynamics,
    Motion,
    Packing,
    Prior,
    ScoreNetwork,
)
from benchmark.estimators.product_nets.plus.folds import checkers
from benchmark.estimators.product_nets.plus.likelihood import Data

ROUNDS = 45
# Scales wait this many rounds, or an input would be shut off before its interactions are found.
FIXED_SCALE_ROUNDS = 9
BURN_IN_ROUNDS = 15
# Until then a chain leaves its fold out, which shows how well it predicts new rows.
HELD_OUT_ROUNDS = 28
MOTION = Motion(step_size=0.11, friction=0.02, temperature=1.0)

# The prior's typical length of a sigmoid's weight vector, and sizes of the other parameters.
WEIGHT_NORM, BIAS_SIZE, OUTPUT_SIZE, LOGIT_SIZE, INTERCEPT_SIZE = 2.0, 2.0, 0.5, 1.5, 3.0
# Degrees of freedom. Heavy tails let a sigmoid be a sharp step along one input.
WEIGHT_TAILS, OUTPUT_TAILS = 2.0, 4.0
SCALE_PRECISIONS = {"feature_scales": 1, "bias_scale": 10, "output_scale": 1, "shared_scale": 1}
FIRST_NOISE_VARIANCE = 0.3
# Added to the sum of squared errors, so that the noise variance of an exact fit stays positive.
LEAST_LOSS = 1e-3
# A residual beyond this many noise deviations pulls less as it grows; else a product would be
# spent on a spike at each wrong target. The weights are renewed every OUTLIER_PERIOD rounds.
OUTLIER_DEVIATIONS, OUTLIER_PERIOD = 5.0, 2
# A label that the inputs all but decide says more than its likelihood allows. So classes have a
# dispersion too: the root of the share of their variance that held-out rows leave unexplained.
LEAST_DISPERSION, MEMORY = 0.25, 0.7

# A row's weight is its estimated noise variance to the power −NOISE_TRUST.
NOISE_TRUST = 0.6
# Rows that seem quieter than this share of the mean variance count as no quieter.
QUIET = 0.1
NOISE_RIDGE = 3.0
NOISE_ROWS = 10_000

DONORS = 10


class Posterior(NamedTuple):
    """Sampled networks, as flat vectors."""

    layout: Packing
    samples: list[Array]

    def scores(self, data: Data, X: Array) -> Array:
        """The scores of the samples' mean prediction at X, for targets like those of `data`."""
        means = map(data.means, self.layout.scores(self.samples, X))
        return data.scores(sum(means, np.zeros(1)) / len(self.samples))

    def donors(self) -> list[ScoreNetwork]:
        """A few samples from all along the chains."""
        return list(map(self.layout.unpack, self.samples[:: -max(1, len(self.samples) // DONORS)]))

    def variances(self, X: Array) -> Array:
        """How much the samples' scores differ at X."""
        return np.var(list(self.layout.scores(self.samples[::2], X)), axis=0)


def sample_posterior(
    layout: Packing, data: Data, folds: Array, visits: float, rng: np.random.Generator
) -> tuple[Posterior, Array]:
    """A chain for each fold, seeing about `visits` rows in all; and their checked scores.

    Each chain after the first gives less weight to regions where the earlier ones found more noise.
    """
    posterior, checked = Posterior(layout, []), np.zeros((2, *data.targets.shape))
    n_chains, n_early = folds.max() + 1, HELD_OUT_ROUNDS - BURN_IN_ROUNDS
    for fold in range(n_chains):
        weights = data.weights
        if fold and data.likelihood == AMOUNTS:
            weights = weights * _relative_noise(posterior, data, rng) ** -NOISE_TRUST
            weights *= data.weights.sum() / weights.sum()
        chain = _chain(
            layout, data._replace(weights=weights), folds == fold, visits / n_chains, rng
        )
        kinds, rows = np.nonzero(checkers(folds) == fold)
        checked[kinds, rows] = Posterior(layout, chain[:n_early]).scores(data, data.X[rows])
        posterior.samples.extend(chain[n_early + 2 :: 2])
    return posterior, checked


def _chain(
    layout: Packing, data: Data, held: Array, visits: float, rng: np.random.Generator
) -> list[Array]:
    """Alternate Langevin dynamics with draws of the dispersion and tails; a sample a round."""
    epochs = max(1, round(visits / (ROUNDS * len(data.X))))
    weight_size = WEIGHT_NORM / np.sqrt(layout.n_features)
    output_size = LOGIT_SIZE if data.of_classes else OUTPUT_SIZE
    network = ScoreNetwork(
        weights=rng.normal(scale=weight_size, size=layout[:3]),
        biases=rng.normal(size=layout[:2]),
        outputs=rng.normal(scale=0.1, size=(layout.n_products, layout.n_outputs)),
        intercepts=np.zeros(layout.n_outputs),
    )
    dispersion = FIRST_NOISE_VARIANCE if data.likelihood == AMOUNTS else 1.0
    dynamics, samples = Dynamics(network, data, dispersion, rng), []
    held_errors = data.mean_target() - data.targets[held]
    chance_squares = np.sum(held_errors**2)
    for done in range(ROUNDS):
        holding = done < HELD_OUT_ROUNDS
        weights = data.weights * ~(held & holding)
        if data.likelihood != AMOUNTS:
            dynamics.reweight(weights)
        elif done % OUTLIER_PERIOD == 0:
            squares = (dynamics.scores() - data.targets)[:, 0] ** 2
            dynamics.reweight(weights / np.maximum(1, squares / OUTLIER_DEVIATIONS**2 / dispersion))
        network = dynamics.unscaled_network()
        prior = Prior(
            weights=_student_precisions(network.weights, weight_size, WEIGHT_TAILS, rng),
            biases=BIAS_SIZE**-2,
            outputs=_student_precisions(network.outputs, output_size, OUTPUT_TAILS, rng),
            intercepts=INTERCEPT_SIZE**-2,
            **(SCALE_PRECISIONS if done >= FIXED_SCALE_ROUNDS else {}),
        )
        loss = dynamics.run(epochs, prior, dispersion, MOTION)
        if data.likelihood == AMOUNTS:
            dispersion = (loss + LEAST_LOSS) / rng.chisquare(weights.sum() + 1)
        elif data.of_classes and holding and chance_squares:
            errors = data.means(dynamics.scores(held)) - data.targets[held]
            held_errors = MEMORY * held_errors + (1 - MEMORY) * errors
            unexplained = np.sum(held_errors**2) / chance_squares
            dispersion = np.clip(np.sqrt(unexplained), LEAST_DISPERSION, 1)
        if done >= BURN_IN_ROUNDS:
            samples.append(dynamics.parameters.copy())
    return samples


def _student_precisions(
    values: Array, size: float, tails: float, rng: np.random.Generator
) -> Array:
    """Draw the precision behind each value, seen as a Student-t's mixture of Gaussians."""
    return rng.chisquare(tails + 1, values.shape) / (tails * size**2 + values**2)


def _relative_noise(posterior: Posterior, data: Data, rng: np.random.Generator) -> Array:
    """Each row's noise variance up to a factor: log squared residuals, smoothed by the products."""
    some = rng.permutation(len(data.X))[:NOISE_ROWS]
    squares = (posterior.scores(data, data.X[some]) - data.targets[some])[:, 0] ** 2
    logs = np.log(squares + QUIET * squares.mean() + LEAST_LOSS / len(some))
    network = posterior.layout.unpack(posterior.samples[-1])
    products = network.products(data.X[some])
    products -= products.mean(axis=0)
    gram = products.T @ products + NOISE_RIDGE * np.eye(products.shape[1])
    slopes = np.linalg.solve(gram, products.T @ logs)
    fitted = network._replace(outputs=slopes[:, None]).scores(data.X)[:, 0]
    return np.exp(fitted - fitted.mean())
