"""A method of one's own: anything with fit and predict will do."""

import numpy as np


class MyNet:
    """Ridge regression on a layer of random tanh units."""

    def __init__(self, units=100, ridge=1.0, random_state=None):
        self.units = units
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X, y):
        random = np.random.default_rng(self.random_state)
        self.inner_ = random.normal(0, X.shape[1] ** -0.5, (X.shape[1], self.units))
        self.biases_ = random.normal(size=self.units)
        hidden, self.mean_ = self._hidden(X), y.mean()
        gram = hidden.T @ hidden + self.ridge * np.eye(self.units)
        self.outer_ = np.linalg.solve(gram, hidden.T @ (y - self.mean_))
        self.model_size_ = self.inner_.size + 2 * self.units + 1
        return self

    def predict(self, X):
        return self._hidden(X) @ self.outer_ + self.mean_

    def _hidden(self, X):
        return np.tanh(X @ self.inner_ + self.biases_)
