"""CatBoost with its defaults, and its own handling of labels and gaps."""

import catboost
import pandas as pd

# These only keep it quiet and on one core, like every other method.
SETTINGS = {"thread_count": 1, "verbose": False, "allow_writing_files": False}


class Regressor:
    """Takes the typed table that `raw` gives."""

    kind: type = catboost.CatBoostRegressor

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y):
        labels = list(X.select_dtypes("category"))
        self.model_ = self.kind(cat_features=labels, random_seed=self.random_state, **SETTINGS)
        self.model_.fit(_coded(X), y)
        return self

    def predict(self, X: pd.DataFrame):
        return self.model_.predict(_coded(X))


class Classifier(Regressor):
    kind = catboost.CatBoostClassifier

    def predict_proba(self, X: pd.DataFrame):
        return self.model_.predict_proba(_coded(X))


def _coded(X: pd.DataFrame) -> pd.DataFrame:
    """CatBoost refuses a gap among labels, so it becomes one of them."""
    return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})
