"""Random numbers inside kernels, by Knuth's 64-bit congruential generator."""

import numpy as np

from benchmark.estimators._numerics.jit import inlined


@inlined
def draw_below(limit: int, state: np.uint64) -> tuple[np.intp, np.uint64]:
    """A whole number in [0, limit), for a limit below 2³², and the generator's next state."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.intp(((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)), state
