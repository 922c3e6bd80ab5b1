"""Estimators that misbehave as users' do."""

import os
import signal
import time
import warnings
from pathlib import Path

import numpy as np


class Noisy:
    """Its score depends on the seed and on the split."""

    def __init__(self, pause=0.0, random_state=None):
        self.pause = pause
        self.random_state = random_state

    def fit(self, X, y):
        time.sleep(self.pause)
        print("chatter that must not reach the tables")
        self.level_ = y.mean() + np.random.default_rng(self.random_state).normal()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


class Faulty(Noisy):
    """Fails on odd seeds, unless the file `cure` exists."""

    def __init__(self, fault="raise", cure="", random_state=None):
        super().__init__(random_state=random_state)
        self.fault = fault
        self.cure = cure

    def fit(self, X, y):
        super().fit(X, y)
        if self.random_state % 2 and not (self.cure and Path(self.cure).exists()):
            if self.fault == "raise":
                raise RuntimeError("no luck")
            if self.fault == "hang":
                time.sleep(600)
            if self.fault == "nan":
                self.level_ = np.nan
            if self.fault.startswith("SIG"):
                os.kill(os.getpid(), getattr(signal, self.fault))
        return self


class Parent(Noisy):
    """Leaves a child that holds its files open, and then dies or waits."""

    def __init__(self, dies=True):
        self.dies = dies

    def fit(self, X, y):
        # Python warns of a fork in a process with threads, which is the fault under test.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child:
            Path("child").write_text(str(child))
            if self.dies:
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600)
