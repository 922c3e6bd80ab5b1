"""Race LPBN and the sigmoid net against JAX at the same per-sample descent, on one core.

    python tests/speed/kernels.py [--seed S] [--random N]

Prints a Markdown table of CPU nanoseconds per step and model. Ours is a whole `fit`, with its
checks, k-means and shuffling. JAX is timed on compiled code and rows already shuffled, in the
fastest of many forms, each of which must first reproduce the plain float64 loop.
"""

import racing  # isort: skip

import itertools
import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

os.environ["JAX_PLATFORMS"] = "cpu"
# XLA's defaults are several times slower here: they run each operation of a step as a call of its
# own, and hand small sums to a library. A JAX that has dropped a flag needs XLA_FLAGS set by hand.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000 "
    "--xla_cpu_experimental_ynn_fusion_type=",
)

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from benchmark.estimators import LPBNRegressor, SigmoidNetRegressor

RATE = 1e-3
SEEDS = 50


class Shape(NamedTuple):
    method: str
    n_rows: int
    n_features: int
    n_units: int
    epochs: int

    @property
    def n_factors(self) -> int:
        return self.n_units - 1 if self.method == "LPBN" else 1

    @property
    def n_weights(self) -> int:
        return (self.n_features + 1) * self.n_units * self.n_factors

    @property
    def is_small(self) -> bool:
        """Whether it is the kind of problem that is repeated for many seeds."""
        return self.n_rows <= 10_000 and self.n_weights <= 5_000


FIXED_SHAPES = [
    Shape("LPBN", 515, 8, 7, epochs=300),
    Shape("LPBN", 4096, 12, 15, epochs=150),
    Shape("LPBN", 50_000, 90, 4, epochs=500),
    Shape("LPBN", 2000, 385, 17, epochs=100),
    Shape("NN", 515, 8, 42, epochs=300),
    Shape("NN", 4096, 12, 210, epochs=150),
]


class Form(NamedTuple):
    """One way to write the step in JAX."""

    feature_major: bool
    factor_major: bool
    matrix_product: bool
    tanh: bool = False
    unroll: int = 1


class Problem(NamedTuple):
    rows: Any  # (steps, n_features + 1), ending in ones
    targets: Any
    weights: Any  # (n_units, n_factors, n_features + 1)
    outputs: Any


def random_shapes(count: int, rng: np.random.Generator) -> Iterator[Shape]:
    for method in itertools.islice(itertools.cycle(["LPBN", "NN"]), count):
        n_units = int(rng.integers(2, 21)) if method == "LPBN" else racing.log_uniform(4, 300, rng)
        size = racing.log_uniform(300, 10_000, rng), racing.log_uniform(2, 400, rng)
        yield Shape(method, *size, n_units, epochs=150)


def draw_problem(shape: Shape, seeds: int, rng: np.random.Generator) -> Problem:
    """Enough steps to hide the cost of a call to JAX."""
    steps = max(100, min(40_000_000 // shape.n_weights, 30_000) // seeds)
    X, y = racing.draw_data(steps, shape.n_features, rng)
    weights = rng.normal(0, shape.n_features**-0.5, (shape.n_units, shape.n_factors, len(X.T) + 1))
    weights[..., -1] += np.log(shape.n_factors)  # keeps the products away from zero
    outputs = rng.normal(0, shape.n_units**-0.5, shape.n_units)
    return Problem(np.column_stack([X, np.ones(steps)]), y, weights, outputs)


def numpy_descent(problem: Problem, has_intercept: bool) -> Any:
    """The weights after one pass, in float64."""
    weights, outputs, intercept = problem.weights.copy(), problem.outputs.copy(), 0.0
    flat = weights.reshape(-1, weights.shape[-1])
    for x, y in zip(problem.rows, problem.targets, strict=True):
        sigmas = expit(flat @ x).reshape(weights.shape[:2])
        products = sigmas.prod(axis=1)
        step = RATE * (y - outputs @ products - intercept)
        flat += np.outer((step * outputs * products)[:, None] * (1 - sigmas), x)
        outputs += step * products
        intercept += step * has_intercept
    return weights


def jax_descent(form: Form, has_intercept: bool) -> Callable[[Problem], Any]:
    """`numpy_descent` as a scan. Carrying the next pre-activations lets XLA update in place."""

    def project(weights: Any, x: Any) -> Any:
        if form.feature_major:
            return x @ weights if form.matrix_product else (x[:, None] * weights).sum(axis=0)
        return weights @ x if form.matrix_product else (weights * x).sum(axis=1)

    def descend(problem: Problem) -> Any:
        units = problem.weights.swapaxes(0, 1) if form.factor_major else problem.weights
        factor_axis = 0 if form.factor_major else 1

        def take_step(state: Any, sample: Any) -> Any:
            (weights, outputs, intercept, z), (x, next_x, y) = state, sample
            sigmas = 0.5 + 0.5 * jnp.tanh(0.5 * z) if form.tanh else jax.nn.sigmoid(z)
            if has_intercept:
                step = RATE * (y - outputs @ sigmas - intercept)
                products, intercept = sigmas, intercept + step
                g = step * outputs * sigmas * (1 - sigmas)
            else:
                sigmas = sigmas.reshape(units.shape[:2])
                products = sigmas.prod(axis=factor_axis)
                step = RATE * (y - outputs @ products)
                g = (jnp.expand_dims(step * outputs * products, factor_axis) * (1 - sigmas)).ravel()
            weights += jnp.outer(x, g) if form.feature_major else jnp.outer(g, x)
            return (weights, outputs + step * products, intercept, project(weights, next_x)), None

        weights = units.reshape(-1, units.shape[-1])
        weights = weights.T if form.feature_major else weights
        rows, next_rows = problem.rows
        start = weights, problem.outputs, jnp.float32(0), project(weights, rows[0])
        samples = rows, next_rows, problem.targets
        weights = jax.lax.scan(take_step, start, samples, unroll=form.unroll)[0][0]
        units = (weights.T if form.feature_major else weights).reshape(units.shape)
        return units.swapaxes(0, 1) if form.factor_major else units

    return descend


def time_form(form: Form, shape: Shape, problem: Problem, expected: Any, seeds: int) -> float:
    """Seconds per step and model."""
    descend, steps = jax_descent(form, shape.method == "NN"), len(problem.targets)
    inputs = problem._replace(rows=(problem.rows, np.roll(problem.rows, -1, axis=0)))
    if seeds > 1:  # the steps stay outermost, so that the scan needs no transposed copy
        axes = Problem(rows=(1, 1), targets=1, weights=0, outputs=0)
        descend = jax.vmap(descend, in_axes=(axes,))
        inputs = jax.tree.map(lambda part, axis: np.stack([part] * seeds, axis), inputs, axes)
    inputs = jax.tree.map(lambda part: jnp.asarray(part, jnp.float32), inputs)
    compiled = jax.jit(descend).lower(inputs).compile()
    tolerance = 1e-5 + 0.01 * np.abs(expected - problem.weights).max()
    if not np.abs(np.asarray(compiled(inputs)) - expected).max() <= tolerance:
        raise AssertionError(f"{form} does not compute the same descent at {shape}")
    (seconds,) = racing.least_seconds(lambda: compiled(inputs).block_until_ready(), budget=0.04)
    return seconds / steps / seeds


def time_jax(shape: Shape, seeds: int, rng: np.random.Generator) -> float:
    """Try every layout, then the other sigmoid on the best, then unrolling on the best."""
    problem = draw_problem(shape, seeds, rng)
    expected = numpy_descent(problem, shape.method == "NN")
    seconds = cache(lambda form: time_form(form, shape, problem, expected, seeds))
    either, factor_orders = (False, True), (False, True) if shape.n_factors > 1 else (False,)
    best = min(
        itertools.starmap(Form, itertools.product(either, factor_orders, either)), key=seconds
    )
    best = min(best, best._replace(tanh=True), key=seconds)
    best = min((best._replace(unroll=unroll) for unroll in (1, 2, 4)), key=seconds)
    return min(seconds(best), time_form(best, shape, problem, expected, seeds))


def time_ours(shape: Shape, rng: np.random.Generator) -> float:
    X, y = racing.draw_data(shape.n_rows, shape.n_features, rng)
    estimator = LPBNRegressor if shape.method == "LPBN" else SigmoidNetRegressor
    model = estimator(shape.n_units, RATE, shape.epochs, False, False, random_state=0)
    return racing.least_seconds(lambda: model.fit(X, y))[0] / shape.n_rows / shape.epochs


def time_numpy(shape: Shape, rng: np.random.Generator) -> float:
    problem = draw_problem(shape, SEEDS, rng)
    (seconds,) = racing.least_seconds(
        lambda: numpy_descent(problem, shape.method == "NN"), budget=0.1
    )
    return seconds / len(problem.targets)


def race(shape: Shape, rng: np.random.Generator) -> list[str]:
    scan = time_jax(shape, 1, rng)
    vmap = time_jax(shape, SEEDS, rng) if shape.is_small else None
    plain = time_numpy(shape, rng)
    ours = time_ours(shape, rng)
    cells = [f"{1e9 * seconds:,.0f}" if seconds else "" for seconds in (scan, vmap, plain, ours)]
    label = f"{shape.method} {shape.n_rows}, {shape.n_features}, {shape.n_units}"
    return [label, str(shape.epochs), *cells, f"{min(scan, vmap or scan) / ours:.2f}"]


def main() -> None:
    rng, n_random = racing.options(__doc__, random=4)
    shapes = [*FIXED_SHAPES, *random_shapes(n_random, rng)]
    LPBNRegressor(epochs=1).fit(*racing.draw_data(10, 2, rng))  # compiles
    headers = [
        "shape (n, d, units)",
        "epochs",
        "JAX scan",
        "JAX vmap",
        "numpy loop",
        "ours",
        "ratio",
    ]
    racing.print_table(headers, [race(shape, rng) for shape in shapes])


if __name__ == "__main__":
    main()
