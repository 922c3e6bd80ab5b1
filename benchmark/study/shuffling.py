"""Ordering and cutting rows so that classes keep their shares and groups stay whole."""

import numpy as np

from benchmark.data.dataset import Array
from benchmark.errors import UsageError


def shuffled(
    size: int, classes: Array | None, groups: Array | None, random: np.random.Generator
) -> Array:
    """An order in which groups are contiguous and any stretch has the classes' shares."""
    if groups is not None:
        _, first, member = np.unique(groups, return_index=True, return_inverse=True)
        order = shuffled(len(first), None if classes is None else classes[first], None, random)
        return np.argsort(np.argsort(order)[member], kind="stable")
    order = random.permutation(size)
    if classes is None:
        return order
    place = np.empty(size)
    for label, count in zip(*np.unique(classes, return_counts=True), strict=True):
        place[classes[order] == label] = (np.arange(count) + 0.5) / count
    return order[np.argsort(place, kind="stable")]


def cuts(order: Array, together: Array | None, wanted: Array) -> Array:
    """Distinct places in `order` near those `wanted`, with rows on both sides of each.

    None parts rows that have the same value in `together`, so there may be fewer than wanted.
    """
    if together is None:
        places = np.arange(1, len(order))
    else:
        places = np.flatnonzero(np.diff(together[order])) + 1
    if len(places) <= len(wanted):
        return places
    after = np.searchsorted(places, wanted).clip(1, len(places) - 1)
    nearest = after - (wanted - places[after - 1] <= places[after] - wanted)
    steps = np.arange(len(wanted))
    apart = np.maximum.accumulate(nearest - steps).clip(max=len(places) - len(wanted))
    return places[apart + steps]


def parts(order: Array, together: Array | None, count: int) -> list[Array]:
    """`order` in at most `count` stretches of about one length."""
    found = np.split(order, cuts(order, together, len(order) * np.arange(1, count) // count))
    if len(found) < 2:
        raise UsageError("The training rows hold one group or one time, and none to validate on.")
    return found
