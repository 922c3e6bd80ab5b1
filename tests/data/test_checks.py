import numpy as np
import pandas as pd
import pytest

from data.own_files import load, said


def noise(rows=240, seed=0, **columns):
    """Two idle features, then `columns`, then the target `y`, which is noise unless given."""
    random = np.random.default_rng(seed)
    y = columns.pop("y", random.normal(size=rows).round(3))
    a, b = random.normal(size=(2, rows)).round(3)
    return pd.DataFrame({"a": a, "b": b, **columns, "y": y})


def days(steps):
    return (pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D")).strftime("%Y-%m-%d")


def shuffled_file(table):
    return table.sample(frac=1, random_state=0).to_csv(index=False)


RANDOM = np.random.default_rng(1)
WALK = RANDOM.normal(size=240).cumsum().round(3)
SHOP, STEP = np.divmod(np.arange(1200), 12)
SHOPS = {"shop": [f"s{shop}" for shop in SHOP], "day": days(STEP)}
WALKS = RANDOM.normal(size=(100, 12)).cumsum(axis=1).ravel()
LEVELS = 30 * RANDOM.normal(size=100)[SHOP]
VISITS = RANDOM.integers(1, 90, (100, 12)).cumsum(axis=1).ravel()

FOLLOWS = {
    "a walk": noise(day=days(range(240)), y=WALK),
    "classes": noise(day=days(range(240)), y=np.where(np.median(WALK) < WALK, "up", "down")),
    "counted days": noise(day=np.arange(240), y=WALK),
    "own walks": noise(1200, **SHOPS, y=WALKS),
    "own levels": noise(1200, **SHOPS, y=LEVELS + RANDOM.normal(size=1200)),
    "own levels and one trend": noise(1200, **SHOPS, y=LEVELS + STEP),
    "numbered shops": noise(1200, shop=SHOP, day=days(STEP), y=WALKS),
    "shops and items": noise(1200, shop=SHOP // 10, item=SHOP % 10, day=days(STEP), y=WALKS),
    "own visits": noise(1200, shop=SHOP, day=days(VISITS), y=WALKS),
    "a gap": noise(day=[None, *days(range(239))], y=WALK),
}
IDLE = {
    "noise": noise(day=days(range(240))),
    "a label's effect": noise(
        1200,
        shop=SHOP,
        day=days(RANDOM.integers(0, 300, 1200)),
        y=LEVELS + RANDOM.normal(size=1200),
    ),
    "copies": pd.concat([noise(day=days(range(240)))] * 3),
    "a car's year": noise(year=2000 + np.arange(240) // 12, y=np.arange(240) + WALK),
}


@pytest.mark.parametrize("table", FOLLOWS.values(), ids=FOLLOWS)
def test_a_target_that_follows_the_dates(table):
    dataset = load(shuffled_file(table))
    assert dataset.info.time == "day"
    assert np.isfinite(dataset.arrays["times"]).all()
    assert not any("'day'" in warning for warning in dataset.info.warnings)


@pytest.mark.parametrize("table", IDLE.values(), ids=IDLE)
def test_an_idle_date_stays_a_feature(table):
    dataset = load(table.sort_values("y").to_csv(index=False))
    assert ("times" in dataset.arrays, dataset.info.features) == (False, table.shape[1] - 1)


NUMBERING = {
    "from one": {"n": np.arange(1, 241)},
    "down from any start": {"n": 70_000 - np.arange(240)},
    "shuffled": {"n": RANDOM.permutation(240)},
    "with a few holes": {"n": np.delete(np.arange(260), np.s_[::13])},
    "sparse, under a telling name": {"PassengerId": 37 * RANDOM.permutation(240)},
}


@pytest.mark.parametrize("column", NUMBERING.values(), ids=NUMBERING)
def test_row_numbers_are_dropped_unless_asked_for(column):
    table, (name,) = noise(**column), column
    assert load(table).info.columns == ("a", "b")
    assert f"--type {name}=number keeps it" in said(load(table))
    assert load(table, types=((name, "number"),)).info.features == 3
    assert load(table, time=name).info.features == 3


def test_distinct_measurements_and_ranks_are_kept():
    table = noise(paid=np.sort(RANDOM.choice(9000, 240, replace=False)), rank=np.arange(240))
    assert load(table).info.features == 4


def test_codes_with_leading_zeros_are_labels_even_far_down():
    text = noise(300, zip=["33101"] * 150 + ["94110"] * 149 + ["02134"]).to_csv(index=False)
    assert load(text).X[[0, 150, 299], 2].tolist() == [1, 2, 0]
    assert "--type zip=number" in said(load(text))
    assert load(text, types=(("zip", "number"),)).X[299, 2] == 2134


def test_copies_share_a_code_whatever_their_row_number():
    table = pd.concat([noise(80)] * 3)
    dataset = load(table.assign(id=np.arange(240)), target="y")
    assert dataset.arrays["copies"].tolist() == list(range(80)) * 3


def test_coarse_rows_repeat_by_chance():
    table = pd.DataFrame(RANDOM.choice(["no", "yes"], (400, 5)), columns=list("abcdy"))
    assert "copies" not in load(table.assign(b=table["a"], c=table["a"]).to_csv()).arrays


def test_copies_join_the_groups_that_they_link():
    table = noise(60, site=np.arange(60) // 6)
    table.loc[[6, 7], ["a", "b", "y"]] = table.loc[[0, 1], ["a", "b", "y"]].to_numpy()
    arrays = load(table, group="site").arrays
    assert np.array_equal(arrays["copies"], np.maximum(arrays["groups"] - 1, 0))
    everywhere = pd.concat([noise(30).assign(site=site) for site in range(6)])
    assert "copies" not in load(everywhere, target="y", group="site").arrays


def test_long_group_ids_stay_apart():
    table = noise(account=10**17 + np.arange(240) % 80)
    for given in (table, table.to_csv(index=False)):
        assert len(set(load(given, group="account").arrays["groups"])) == 80


RARE = np.arange(5000) % 250 == 0
GIVEN_AWAY = {
    "a multiple": noise(leak=(0.9 * WALK).round(1), y=WALK),
    "a logarithm": noise(leak=WALK / 5, y=np.exp(WALK / 5)),
    "a label": noise(leak=np.resize(["p", "q", "r"], 240), y=np.resize(["u", "v", "u"], 240)),
    "gaps in a rare class": noise(5000, leak=np.where(RARE, np.nan, RANDOM.random(5000)), y=RARE),
}


@pytest.mark.parametrize("table", GIVEN_AWAY.values(), ids=GIVEN_AWAY)
def test_a_column_that_gives_the_target_is_named(table):
    (warning,) = load(table).info.warnings
    assert warning.startswith("'leak' alone")


def test_a_merely_strong_column_is_not():
    assert (
        load(noise(x=WALK + WALK.std() / 3 * RANDOM.normal(size=240), y=WALK)).info.warnings == ()
    )
