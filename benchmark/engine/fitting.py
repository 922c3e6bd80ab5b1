"""Carrying out a trial, as a pure function of it. This file and its imports are in every key."""

import json
import pickle
import random
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from benchmark.engine.outputs import model_size, own_choice, predict, surface
from benchmark.engine.preparation import Prepared
from benchmark.engine.trial import Outcome, Search, Trial, best_setting, failure, settings_of
from benchmark.engine.watching import watching
from benchmark.errors import describe
from benchmark.methods.code import Code, Params


def run_trial(trial: Trial) -> Outcome:
    """Never raises for the method's faults."""
    with _watched(trial.code) as loaded:
        try:
            pools = warm_up(trial.code, trial.data.info.task)
            # A warning would repeat in every round, so it shows only if Python is asked for it.
            action: Any = None if sys.warnoptions else "ignore"
            with pools.limit(limits=1), warnings.catch_warnings(action=action):
                outcome = _fit(trial)
        except (Exception, SystemExit) as error:
            outcome = failure(trial, describe(error) + _place(error) * trial.code.is_users)
    return outcome._replace(loaded=loaded and dict(loaded))


def prepare_method(code: Code, task: str) -> None:
    with _watched(code), suppress(Exception, SystemExit):  # the trial will meet the same error
        warm_up(code, task)


def _place(error: BaseException) -> str:
    """Where it was raised, and the last line of the user's own files on the way there."""
    every = traceback.extract_tb(error.__traceback__)
    frames = [f for f in every if Path(__file__).parents[1] not in Path(f.filename).parents]
    own = [frame for frame in frames if "-packages" not in frame.filename]
    places = dict.fromkeys(f"{Path(f.filename).name}:{f.lineno}" for f in (*own[-1:], *frames[-1:]))
    return f" (at {', then '.join(places)})" if places else ""


def _watched(code: Code) -> AbstractContextManager[dict[str, str] | None]:
    return watching() if code.is_users else nullcontext()


@cache
def warm_up(code: Code, task: str) -> ThreadpoolController:
    """Import and compile, so that neither is timed; return the thread pools then loaded."""
    if code.warm_up is not None:
        X = np.random.default_rng(0).normal(size=(40, 3))
        y = X[:, 0] if task == "regression" else np.sign(X[:, 0] + X[::-1, 1])
        code.build(code.warm_up).fit(X, y).predict(X)
    elif code.pickled:
        pickle.loads(code.pickled)
    else:
        code.load()
    return ThreadpoolController()


def _fit(trial: Trial) -> Outcome:
    data = trial.data
    prepared = trial.preparation.apply(data, trial.split.train, trial.split.test)
    started = time.perf_counter()
    chosen = _search(trial, trial.search) if trial.search else {}
    model = _build(trial, chosen)
    model.fit(prepared.X_train, prepared.y_train)
    seconds = time.perf_counter() - started
    chosen = chosen | own_choice(model)
    on_training_rows = trial.extra == "training rows"
    return Outcome(
        status="ok",
        params=json.dumps(trial.params | chosen),
        chosen=json.dumps(chosen) if chosen else "",
        remark=str(getattr(model, "remark_", "")),
        fit_seconds=seconds,
        model_size=model_size(model, data),
        test=predict(model, prepared.X_test, data, prepared),
        train=predict(model, prepared.X_train, data, prepared) if on_training_rows else None,
        surface=surface(model, prepared) if trial.extra == "surface" else None,
    )


def _search(trial: Trial, search: Search) -> Params:
    """The best setting. If all fail, the first, whose fit then shows why."""
    data, settings = trial.data, settings_of(search.grid)
    gains = np.full((len(settings), len(search.folds)), np.nan)
    wanted = [criterion.needs for criterion in search.criteria]
    for k, fold in enumerate(search.folds):
        prepared = trial.preparation.apply(data, fold.train, fold.test)
        tests = {}
        for i, model in _fit_each(trial, settings, prepared):
            with suppress(Exception):
                tests[i] = (
                    data.truth[fold.test],
                    predict(model, prepared.X_test, data, prepared, wanted),
                )
        for criterion in search.criteria:
            if all(found.get(criterion.needs) is not None for _, found in tests.values()):
                gains[list(tests), k] = criterion.sign * criterion.scores(list(tests.values()))
                break
    return settings[best_setting(gains, 1) or 0]


def _fit_each(
    trial: Trial, settings: list[Params], prepared: Prepared
) -> Iterator[tuple[int, Any]]:
    """Each setting that can be fitted. Those of a built-in method share their common work."""
    if not trial.code.is_users:
        from benchmark.estimators._sharing import fit_each  # planning is spared scikit-learn

        yield from fit_each(_build(trial, {}), prepared.X_train, prepared.y_train, settings)
        return
    for i, setting in enumerate(settings):  # it may have neither `get_params` nor a seed of its own
        with suppress(Exception):
            model = _build(trial, setting)
            model.fit(prepared.X_train, prepared.y_train)
            yield i, model


def _build(trial: Trial, setting: Params) -> Any:
    """The estimator, seeded, and kept from scaling again what is prepared for it."""
    code, params = trial.code, trial.params | setting | trial.resources
    if code.is_users:  # a user's method may draw from the global generators
        random.seed(trial.seed)
        np.random.seed(trial.seed)
    model = code.build(params, trial.seed)
    if any(base.__module__.startswith("benchmark.estimators") for base in type(model).__mro__):
        model.scale_inputs = params.get("scale_inputs", False)
        if trial.preparation.target != "none":
            model.scale_target = params.get("scale_target", False)
    return model
