import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from benchmark.estimators import ResampledForestRegressor
from benchmark.estimators.baselines import forest


def drawn_rows(n_rows, n_draws, n_trees, seed):
    """Each tree's rows, by the kernel's generator in Python's integers."""
    for state in np.random.RandomState(seed).randint(2**64, size=n_trees, dtype=np.uint64).tolist():
        rows = []
        for _ in range(n_draws):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            rows.append((state >> 32) * n_rows >> 32)
        yield np.array(rows)


def count_equal_splits(ours, theirs, X, here=0, there=0):
    """Walk both trees, which must part the rows alike. Small nodes can do so by several cuts."""
    node, children = ours[here], [theirs.children_left[there], theirs.children_right[there]]
    assert node["mean"] == pytest.approx(theirs.value[there].item(), rel=1e-10)
    assert len(X) == theirs.n_node_samples[there]
    if children[0] < 0:
        assert node["left"] == here
        return 0
    left = X[:, node["feature"]] <= node["threshold"]
    their_left = X[:, theirs.feature[there]] <= theirs.threshold[there]
    if same := node["feature"] == theirs.feature[there]:
        assert node["threshold"] == theirs.threshold[there]
    elif left[0] != their_left[0]:
        children, their_left = children[::-1], ~their_left
    assert np.array_equal(left, their_left)
    below = count_equal_splits(ours, theirs, X[left], node["left"], children[0])
    return same + below + count_equal_splits(ours, theirs, X[~left], node["left"] + 1, children[1])


@pytest.mark.parametrize(
    ("n_rows", "n_features", "share", "levels"),
    [(300, 1, 1.0, 2**20), (500, 7, 0.6, 2**20), (90, 40, 0.8, 2**20), (400, 4, 1.0, 5)],
)
def test_trees_equal_scikit_learns_split_for_split(n_rows, n_features, share, levels):
    rng = np.random.default_rng(0)
    X = rng.integers(levels, size=(n_rows, n_features)) / 8  # exact in scikit-learn's float32
    y = np.sin(40 * X[:, 0] / levels) + rng.normal(size=n_rows)
    model = ResampledForestRegressor(4, 1.0, share, random_state=3).fit(X, y)
    draws = drawn_rows(n_rows, round(share * n_rows), 4, seed=3)
    for ours, rows in zip(model.estimators_, draws, strict=True):
        theirs = DecisionTreeRegressor(min_samples_split=6, random_state=0).fit(X[rows], y[rows])
        assert count_equal_splits(ours.nodes, theirs.tree_, X[rows]) > len(ours.nodes) / 5
        assert ours.predict(X[rows]) == pytest.approx(theirs.predict(X[rows]))
    assert model.predict(X) == pytest.approx(np.mean([t.predict(X) for t in model.estimators_], 0))
    assert model.model_size_ == sum(len(tree.nodes) for tree in model.estimators_)


@pytest.mark.parametrize(("max_features", "share"), [(1, 1 / 5), (0.5, 2 / 5), (9, 1)])
def test_a_node_tries_a_random_choice_of_features(max_features, share):
    X = np.random.default_rng(0).normal(size=(60, 5))
    model = ResampledForestRegressor(1000, max_features, random_state=0).fit(X, X[:, 3] > 0)
    roots = np.array([tree.nodes["feature"][0] for tree in model.estimators_])
    assert np.mean(roots == 3) == pytest.approx(share, abs=0.04)


def test_constant_features_do_not_end_a_tree():
    X = np.zeros((200, 30))
    X[:, 7] = y = np.arange(200) % 2
    assert ResampledForestRegressor(5, 1, random_state=0).fit(X, y).predict(X) == pytest.approx(y)


@pytest.mark.parametrize("values", [(1.0, np.nextafter(1, 2)), (1e308, 1.7e308), (-5e-324, 0.0)])
def test_any_two_values_can_be_parted(values):
    y = np.arange(40) % 2
    X = np.take(values, y)[:, None]
    with np.errstate(over="ignore"):  # scikit-learn's check sums X
        model = ResampledForestRegressor(3, random_state=0).fit(X, y)
    assert np.array_equal(model.predict(X), y)


def test_the_trees_do_not_depend_on_how_many_grow_in_a_call(monkeypatch):
    X, y = make_friedman1(101, 6, random_state=0)
    together = ResampledForestRegressor(7, random_state=0).fit(X, y)
    monkeypatch.setattr(forest, "ENTRIES_PER_CALL", 1)
    apart = ResampledForestRegressor(7, random_state=0).fit(X, y)
    assert np.array_equal(together.predict(X), apart.predict(X))
    with pytest.raises(ValueError, match="2 features"):
        apart.estimators_[0].predict(X[:, :2])
