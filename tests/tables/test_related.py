"""Which rows belong together, and which only seem to."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter

from tests.fitting import dataset_of


def related(X, y, weights=None):
    y = np.asarray(y)
    return dataset_of(X, y, weights, classify=y.dtype.kind in "bU").related


def same_partition(units, truth):
    return len(set(zip(units, truth, strict=True))) == len(set(units)) == len(set(truth))


def wandering(random, *shape, memory=0.98):
    return lfilter([1], [1, -memory], random.normal(size=shape), axis=0)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("distinct", [30, 400, 12_000])
@pytest.mark.parametrize("classes", [False, True])
def test_copies(random, distinct, classes):
    X, y = random.normal(size=(distinct, 3)), random.normal(size=distinct)
    source = random.permutation(np.r_[:distinct, : distinct // 3, : distinct // 9])
    found = related(X[source], (y > 0 if classes else y)[source])
    assert same_partition(found.units, source)


def test_copies_of_a_rare_class_matter_though_they_are_few(random):
    X, source = random.normal(size=(3000, 3)), np.r_[:3000, :10]
    assert related(X[source], source < 10) is not None
    assert related(X[source], source % 2 == 0) is None


def test_copies_in_sparse_and_in_wide_tables(random):
    source, y = np.r_[:200, :200], random.random(200) < 0.5
    words = sparse.random_array((200, 500), density=0.03, random_state=0, format="csr").sign()
    for X in (words, random.integers(0, 3, (200, 300))):
        assert same_partition(related(X[source], y[source]).units, source)


def test_a_row_that_differs_from_a_copy_only_in_its_target_goes_with_it(random):
    X, y, source = random.normal(size=(200, 3)), random.normal(size=200), np.r_[:200, :200, 0]
    assert same_partition(related(X[source], np.r_[y, y, 9.0]).units, source)


def test_rows_without_weight_have_no_say(random):
    X, y, source = random.normal(size=(200, 3)), random.normal(size=200), np.r_[:200, :200]
    assert related(X[source], y[source], np.arange(400) < 200) is None
    found = related(X[source], y[source], source >= 50)
    assert same_partition(found.units[source >= 50], source[source >= 50])


@pytest.mark.parametrize("seed", range(30))
def test_unrelated_rows_are_left_alone(seed):
    """Answers on a scale of five that go together, so that many rows are equal by chance."""
    random = np.random.default_rng(seed)
    rows, columns = random.choice([80, 400, 2000]), random.integers(2, 10)
    mood = random.normal(size=(rows, 1))
    X = np.clip(np.round(mood + random.normal(0, 0.7, (rows, columns))), -2, 2)
    y = mood[:, 0] + random.normal(0, 0.5, rows)
    y = [y, y > 0, np.round(y).astype(str)][seed % 3]
    order = np.argsort(y, kind="stable") if seed % 2 else np.arange(rows)
    assert related(X[order], y[order]) is None


@pytest.mark.parametrize(
    ("name", "spell", "found"),
    [("ward", "p{}".format, True), ("patient_id", int, True), ("age", int, False)],
)
def test_subjects_are_labels_and_not_measurements(random, name, spell, found):
    who = random.permutation(300) % 50
    X = pd.DataFrame({"pulse": random.normal(size=300), name: list(map(spell, who))})
    result = related(X, (random.random(50) < 0.5)[who])
    assert same_partition(result.units, who) if found else result is None


def test_a_category_is_no_subject_if_its_target_varies_or_could_be_constant_by_chance(random):
    who = random.permutation(600) % 30
    X = pd.DataFrame({"pulse": random.normal(size=600), "ward": pd.Categorical(who)})
    assert related(X, (who % 2 == 0) ^ (random.random(600) < 0.05)) is None
    assert related(X[:60], np.arange(60) == 0) is None


def test_the_coarsest_subject_is_taken(random):
    eye = random.permutation(400) % 80
    X = pd.DataFrame({"eye_id": eye, "patient": eye // 2})
    found = related(X.assign(size=random.normal(size=400)), random.normal(size=40)[eye // 2])
    assert same_partition(found.units, eye // 2)


def test_a_series_in_row_order_with_its_copies(random):
    cells, source = wandering(random, 500, 5), np.r_[:500, :500]
    assert related(cells[:, 1:], cells[:, 0]).units.tolist() == list(np.arange(500) // 50)
    assert related(cells[source, 1:], cells[source, 0]).units.tolist() == list(source // 50)


def test_a_table_that_is_only_sorted_is_no_series(random):
    X = random.normal(size=(600, 3))
    y = X.sum(axis=1) + random.normal(0, 0.1, 600)
    assert related(X[np.argsort(y)], np.sort(y)) is None
    kinds = np.arange(600) // 100
    assert related(X + 9 * random.normal(size=(6, 3))[kinds], kinds.astype(str)) is None


@pytest.mark.parametrize("memory", [0.8, 1.0])
@pytest.mark.parametrize("name", ["day", "seen"])
def test_a_series_in_the_order_of_a_date_or_a_count_of_days(random, name, memory):
    days = random.permutation(600)
    clock = days if name == "day" else pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    found = related(pd.DataFrame({name: clock}), wandering(random, 600, memory=memory)[days])
    assert found.units.tolist() == list(days // 60)


def test_a_series_for_each_shop(random):
    day, shop = np.divmod(random.permutation(1600), 8)
    X = pd.DataFrame({"on": pd.to_datetime(day, unit="D"), "shop": pd.Categorical(shop)})
    sales = wandering(random, 200, 8, memory=0.9)[day, shop] + 2 * shop
    assert related(X, sales).units.tolist() == list(day // 20)


def test_a_steady_trend_with_a_date_is_no_series(random):
    age = random.integers(7000, 30000, 600)
    X = pd.DataFrame({"born": pd.Timestamp("2024") - pd.to_timedelta(age, "D")})
    assert related(X, age / 365 + random.normal(size=600)) is None


def test_heavy_copying(random):
    X, y = random.normal(size=(408, 3)), random.normal(size=408)
    source = np.arange(600) % 30
    assert same_partition(related(X[source], y[source]).units, source)
    source = np.r_[:400, 400 + np.arange(400) % 8]
    assert same_partition(related(X[source], source >= 400).units, source)


def test_copies_in_a_narrow_sparse_table(random):
    X = sparse.random_array((300, 10), density=0.5, random_state=0, format="csr")
    source = np.r_[:300, :300]
    assert same_partition(related(X[source], (random.random(300) < 0.5)[source]).units, source)


def test_a_series_with_gaps_and_columns_of_noise(random):
    cells = wandering(random, 1000, 6)
    X = np.c_[cells[:, 1:], random.normal(size=(1000, 6))]
    assert related(np.where(random.random(X.shape) < 0.08, np.nan, X), cells[:, 0]).unit == "run"


def test_a_target_that_follows_from_a_few_values_makes_no_copies(random):
    X = random.integers(0, 4, (900, 3))
    assert related(X, X @ [1.1, 5.3, 23.7]) is None
