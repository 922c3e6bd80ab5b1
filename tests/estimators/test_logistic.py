import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from benchmark.estimators import LogisticClassifier


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("C", [0.03, 1.0, 30.0])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_equals_scikit_learns(n_classes, C):
    X, y = make_classification(200, 7, n_informative=4, n_classes=n_classes, random_state=0)
    y = np.array(list("dcba"))[y]
    theirs = LogisticRegression(alpha=1 / C, max_iter=1000).fit(X, y)
    ours = LogisticClassifier(C).fit(X, y)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-6)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-6)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-6)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_says_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        LogisticClassifier(max_iter=2).fit(*make_classification(random_state=0))
