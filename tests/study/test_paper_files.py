"""What a paper file can say of metrics and splits, against plain scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import benchmark
from benchmark.errors import UsageError
from support import ROOT, plane, said

TABLE = plane()
FIRST, REST = np.arange(80), np.arange(80, 120)


def reproduce(dataset="", top="", method="", task="regression", table=TABLE):
    table.to_csv("plane.csv", index=False)
    Path("paper.toml").write_text(
        f'name = "p"\ntitle = "P"\ntask = "{task}"\n{top}\n'
        f'[[methods]]\nname = "linear"\n{method}\n'
        f'[[datasets]]\nname = "d"\nfile = "plane.csv"\n{dataset}'
    )
    return benchmark.reproduce("paper.toml")


def printing(cells):
    return f'rows = [{{ method = "linear", printed = {cells} }}]'


def rmse(train, test):
    X, y = TABLE.iloc[:, :3].to_numpy(), TABLE["y"].to_numpy()
    model = make_pipeline(StandardScaler(), Ridge()).fit(X[train], y[train])
    return root_mean_squared_error(y[test], model.predict(X[test]))


@pytest.mark.parametrize(
    "keys",
    [
        "train_rows = 80",
        'test_file = "test.csv"',
        'test_indices = "column.txt"',
        'train_indices = "line.txt"\nindex_base = 1',
        'train_indices = "floats.txt"\ntest_indices = "column.txt"',
    ],
)
def test_one_given_split_is_judged_on_its_own_rows(keys):
    TABLE[80:].to_csv("test.csv", index=False)
    np.savetxt("column.txt", REST, "%d")
    np.savetxt("floats.txt", FIRST)
    Path("line.txt").write_text(", ".join(map(str, FIRST + 1)) + "\r\n", "utf-8-sig")
    expected, table = rmse(FIRST, REST), TABLE[:80] if "test_file" in keys else TABLE
    top = 'metrics = ["rmse"]\nverdicts = { widest_interval = 1 }'
    results = reproduce(f"{keys}\n{printing(f'{{ test = {expected:.2f} }}')}", top, table=table)
    assert list(results.trials["test_score"]) == pytest.approx([expected])
    assert list(results.verdicts["verdict"]) == ["reproduced"]


def test_a_file_for_each_split_goes_in_numeric_order():
    tests = [np.arange(10) + 10 * k for k in range(11)]
    for k, test in enumerate(tests):
        np.savetxt(f"index_test_{k}.txt", test, "%d")
    results = reproduce('test_indices = "index_test_*.txt"', 'metrics = ["rmse"]')
    expected = [rmse(np.delete(np.arange(120), test), test) for test in tests]
    assert list(results.trials["test_score"]) == pytest.approx(expected)


def test_indices_from_one_are_not_taken_for_indices_from_zero():
    np.savetxt("test.txt", REST + 1, "%d")
    with pytest.raises(UsageError, match=r"datasets\[d\]: .*position 120.*index_base"):
        reproduce('test_indices = "test.txt"')


def test_k_fold_with_two_metrics_in_a_cell_and_a_standard_error():
    cells = '[{ test = 1.0, se = 0.03 }, { metric = "mae", test = 0.3, sd = 0.1 }]'
    top = 'metrics = ["rmse"]\nprotocol = { splits = "kfold", folds = 6, rounds = 12 }'
    results = reproduce(printing(cells), top)
    verdicts, scores = results.verdicts.set_index("metric"), results.trials["test_score"]
    assert verdicts["verdict"].to_dict() == {"rmse": "reproduced", "mae": "ours worse"}
    edge = stats.ttest_ind_from_stats(
        scores.mean(), scores.std(), 12, verdicts["high"]["rmse"], 0.03 * 12**0.5, 12, False
    )
    assert edge.pvalue == pytest.approx(0.05, abs=0.015)
    assert "12 rounds of 6-fold cross-validation" in said(results)
    assert "1.0±0.03 se" in said(results)


def test_a_scaled_target_is_scored_in_its_scale_or_only_fitted_in_it():
    top = 'metrics = ["rmse"]'
    scored = reproduce("train_rows = 80", f'{top}\nprotocol = {{ target_scaling = "unit" }}')
    fitted = reproduce("train_rows = 80", top, "scale_target = true")
    assert fitted.trials["test_score"][0] == pytest.approx(rmse(FIRST, REST))
    span = np.ptp(TABLE["y"][:80])
    assert scored.trials["test_score"][0] == pytest.approx(rmse(FIRST, REST) / span)


@pytest.mark.parametrize(
    ("cell", "verdict", "note"),
    [
        ("{ test = 89 }", "no verdict", "is 89 really the error, %?"),
        ("{ test = 0.17 }", "no verdict", "reads like a fraction"),
        ('{ metric = "accuracy", test = 17 }', "no verdict", "swapped"),
        ('{ metric = "auc", test = 0.17 }', "no verdict", "constant prediction does better"),
        ("{ test = 35 }", "ours better", ""),
        ("{ test = 3 }", "ours worse", ""),
    ],
)
def test_an_implausible_score_is_questioned(cell, verdict, note):
    results = reproduce(printing(cell), task="classification", table=plane(300, classes=2))
    assert results.verdicts["verdict"][0] == verdict
    assert note in results.verdicts["note"][0]


def test_a_claim_by_another_metric():
    top = 'claims = [{ text = "Least MAE", method = "linear", metric = "mae", datasets = ["d"] }]'
    rival = '[[methods]]\nname = "weak"\nestimator = "linear"\nparams = { alpha = 500 }'
    assert "holds Least MAE" in said(reproduce(top=top, method=rival))


def test_a_paper_file_of_format_1_gives_what_it_gave():
    folder = ROOT / "tests/engine/format-1/papers"
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 3))
    values = np.column_stack([X, X.sum(axis=1) + random.normal(0, 0.3, 120)]).round(3)
    np.savetxt("plane.csv", values, "%.3f", ",", header="x0,x1,x2,y", comments="")
    Path("paper.toml").write_bytes((folder / "paper.toml").read_bytes())
    ours = benchmark.reproduce("paper.toml").verdicts
    released = np.genfromtxt(folder / "verdicts.csv", delimiter=",", skip_header=1)[:2, 4]
    assert list(ours["ours"][:2]) == pytest.approx(released, abs=1e-5)
