"""A second, smaller network for the logarithm of a new observation's standard deviation."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri

from benchmark.estimators._numerics.batch_kernel import SPREAD
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import Packing, ScoreNetwork
from benchmark.estimators.product_nets.plus.distillation import distil
from benchmark.estimators.product_nets.plus.folds import HELD_OUT, TRAINED_ON
from benchmark.estimators.product_nets.plus.input_warp import InputWarp
from benchmark.estimators.product_nets.plus.levels import are_indicators
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.posterior import sample_posterior
from benchmark.estimators.product_nets.plus.teacher import Teacher

N_PRODUCTS = 16
# Of the work, this share samples the noise, and the rest imitates the samples.
NOISE_SHARE = 0.65
LEAST_SQUARE = 1e-12
# A model of all the rows flatters itself less than the folds' models do.
OPTIMISM_SHARE = 0.65
N_CHECKED = 2000
# Where errors have long tails, the scale is a compromise between their variance and this interval.
COVERAGE, INTERVAL_SHARE = 0.9, 0.75
# The prior of the power, and of the floor's logarithm.
SHAPE_MEANS, SHAPE_PRECISIONS = np.array([0.9, -1.5]), np.array([30.0, 1.0])
N_NEAR, N_FAR = 4000, 1000
# The chance that a feature of a far point is redrawn, anywhere in its range.
REDRAWN = 0.5


def fit_spread(
    teacher: Teacher,
    mean: ScoreNetwork,
    warp: InputWarp,
    points: Array,
    visits: float,
    rng: np.random.Generator,
) -> ScoreNetwork:
    """From the teacher's held-out errors, plus its samples' disagreement away from `points`."""
    data, posterior = teacher.data, teacher.posterior
    squares = (teacher.checked[HELD_OUT] - data.targets) ** 2 + LEAST_SQUARE
    typical = np.average(squares, weights=data.weights[:, None])
    # Noise most often follows the prediction, so that is an input too.
    inputs = np.hstack([data.X, posterior.scores(data, data.X)])
    errors = Data(inputs, np.log(squares / typical), data.weights, SPREAD)
    layout = Packing(N_PRODUCTS, posterior.layout.n_factors, inputs.shape[1])
    noise, checked = sample_posterior(layout, errors, teacher.folds % 2, NOISE_SHARE * visits, rng)
    calibrate = _calibration(checked[HELD_OUT, :, 0], squares[:, 0] / typical, data.weights)

    near = points[rng.permutation(len(points))[:N_NEAR]]
    far = _far_from(near[:N_FAR], warp, rng)
    points = np.vstack([near, far])
    variances = calibrate(noise.scores(errors, np.hstack([points, posterior.scores(data, points)])))
    variances *= _expected_loss(teacher, mean, rng)
    doubt = posterior.variances(far) - posterior.variances(near[:N_FAR])
    variances[len(near) :] += np.maximum(doubt, 0)
    logs = Data(points, np.log(variances) / 2, np.ones(len(points)))
    donors = [donor._replace(weights=donor.weights[..., :-1]) for donor in noise.donors()]
    donors += posterior.donors()[::3]
    return distil(donors, logs, N_PRODUCTS, (1 - NOISE_SHARE) * visits, rng)


def _expected_loss(teacher: Teacher, mean: ScoreNetwork, rng: np.random.Generator) -> float:
    """The squared error to expect of `mean` on new rows: that on its own, plus the optimism.

    The held-out error itself would overstate it, since it comes from single, unfinished fits.
    """
    some = rng.permutation(len(teacher.folds))[:N_CHECKED]
    rows, (held_out, trained_on) = teacher.data.take(some), map(teacher.data.loss, teacher.checked)
    # As a ratio on the same rows, so that it matters little which outliers are among them.
    ratio = rows.loss(mean.scores(rows.X)) / (rows.loss(teacher.checked[TRAINED_ON, some]) + 1e-12)
    own = ratio * trained_on + LEAST_SQUARE
    return own + OPTIMISM_SHARE * max(held_out - trained_on, 0)


def _calibration(scores: Array, squares: Array, weights: Array) -> Callable[[Array], Array]:
    """The map from scores to variances, scale·(exp(power·score) + floor), for held-out `scores`.

    A power below 1 and a floor keep a rare large error in a quiet region from being a surprise.
    """
    centre = np.average(scores, weights=weights)

    def shape(choice: Array, scores: Array) -> Array:
        return np.exp(choice[0] * (scores - centre)) + np.exp(choice[1])

    def surprise(choice: Array) -> float:
        logs = np.log(shape(choice, scores))
        misfit = np.log(weights @ (squares / np.exp(logs))) + np.average(logs, weights=weights)
        return misfit + SHAPE_PRECISIONS @ (choice - SHAPE_MEANS) ** 2 / weights.sum()

    choice = minimize(surprise, SHAPE_MEANS, bounds=[(0, 1.2), (-9, 3)], method="SLSQP").x
    scaled = squares / shape(choice, scores)
    interval = np.quantile(scaled, COVERAGE, weights=weights, method="inverted_cdf")
    interval /= ndtri((1 + COVERAGE) / 2) ** 2
    scale = interval**INTERVAL_SHARE * np.average(scaled, weights=weights) ** (1 - INTERVAL_SHARE)
    return lambda scores: scale * shape(choice, scores)


def _far_from(points: Array, warp: InputWarp, rng: np.random.Generator) -> Array:
    features = points[:, : len(warp.low)]
    redrawn = (rng.random(features.shape) < REDRAWN) & ~are_indicators(features)
    anywhere = warp.indicators.apply(rng.uniform(warp.low, warp.high, features.shape))
    return warp.complete(np.where(redrawn, anywhere, features))
