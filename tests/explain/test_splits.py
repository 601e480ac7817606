import datetime as dt
import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from scipy.stats import entropy

from spinney import split_table


def bits(labels):
    return entropy(list(Counter(labels).values()), base=2)


def gini(labels):
    return 1 - sum((count / len(labels)) ** 2 for count in Counter(labels).values())


def after(impurity, y, branches):
    return sum(np.mean(branches == b) * impurity(y[branches == b]) for b in set(branches))


def slow_branches(cells, y, impurity, category):
    if category:
        return np.nan_to_num(cells, nan=-1)
    cuts = np.unique(cells[~np.isnan(cells)])[:-1]
    options = [np.where(np.isnan(cells), -1, cells > cut) for cut in cuts]
    return min(options, key=lambda branches: round(after(impurity, y, branches), 10))


@pytest.mark.parametrize("seed", range(8))
def test_every_figure_against_its_definition(seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.integers(size, size=70) for size in (5, 4, 1000)]).astype(float)
    y = X[:, 0] % 2 + X[:, 2] / 400 + random.normal(size=70)
    labels = y.astype(int)
    X[random.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    frame = pl.DataFrame(X, nan_to_null=True).with_columns(pl.nth(0).cast(pl.String))
    frame = frame.with_columns(pl.nth(0).cast(pl.Categorical))
    by_class, by_number = split_table(frame, labels.astype(str)), split_table(frame, y)
    for index, cells in enumerate(X.T):
        branches = slow_branches(cells, labels, bits, index == 0)
        gain = bits(labels) - after(bits, labels, branches)
        expected = [bits(labels), after(bits, labels, branches), gain, bits(branches)]
        expected += [
            gain / bits(branches),
            gini(labels),
            gini(labels) - after(gini, labels, branches),
        ]
        assert by_class.row(index)[2:9] == pytest.approx(expected)
        branches = slow_branches(cells, y, np.var, index == 0)
        assert by_number.row(index)[2:4] == pytest.approx(
            [y.var(), y.var() - after(np.var, y, branches)]
        )


def test_splits_are_in_the_users_terms():
    X = pl.DataFrame(
        {
            "number": [1.9, 1.9, 3.0, 3.0],
            "gappy": [1, None, 4, 4],
            "flag": [None, None, 1, 1],
            "endless": [0.0, 0.0, np.inf, np.inf],
            "day": [dt.date(2024, 1, day) for day in (1, 1, 3, 3)],
            "size": pl.Series(["S", "M", "L", "L"], dtype=pl.Enum(["S", "M", "L"])),
            "text": ["a", "b", "c", None],
        }
    )
    assert split_table(X, [True, True, False, False])["split"].to_list() == [
        "<= 2.45 | > 2.45",
        "<= 2.5 | > 2.5 | missing",
        "not missing | missing",
        "<= 0 | > 0",
        "<= 2024-01-02 | > 2024-01-02",
        "<= M | > M",
        "a | b | c | missing",
    ]


def test_a_constant_column_has_no_gain_ratio():
    with pytest.warns(UserWarning, match="'x0', 'x1' has one value"):
        found = split_table([[1, np.nan]] * 4, list("aabb"))
    assert found.select("split", "gain", "split_information").rows() == [("none", 0, 0)] * 2
    assert found["gain_ratio"].is_nan().all()


def test_the_task_follows_the_target():
    X, y = np.arange(6)[:, None], [0, 0, 1, 1, 2, 2]
    with pytest.warns(UserWarning, match="task='classification'"):
        assert "variance" in split_table(X, y)
    assert "gain" in split_table(X, y, task="classification")
    assert "gain" in split_table(X, pd.Series(y, dtype="category"))
    assert "gain" in split_table(X, [0.5, 0.5, 0.5, 7, 7, 7])
    assert "variance" in split_table(X, [0, 0, 0, 1, 1, 1], task="regression")
    with pytest.raises(ValueError, match="'classes'"):
        split_table(X, y, task="classes")
    with pytest.raises(ValueError, match="one column, but has 2"):
        split_table(X, np.ones((6, 2)))


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 2.0**50)])
def test_variance_at_any_scale(scale, offset):
    y = np.array([0, 2, 10, 12]) * scale + offset
    row = split_table(scipy.sparse.csr_array([[0], [1], [2], [3]]), y, task="regression").row(0)
    assert row[1] == "<= 1.5 | > 1.5"
    assert [value / scale**2 for value in row[2:4]] == pytest.approx([26, 25])


def test_a_perfect_split_gains_no_more_than_there_is():
    for ones in range(1, 30):
        labels = np.arange(60) < ones
        row = split_table(labels[:, None], labels).row(0, named=True)
        assert row["gain"] <= row["entropy"]
        assert row["gini_gain"] <= row["gini"]
        assert 1 - 1e-12 < row["gain_ratio"] <= 1


@pytest.mark.parametrize("seed", range(4))
def test_carts_split_is_the_best_of_all_in_two(seed):
    random = np.random.default_rng(seed)
    codes, labels = random.integers(6, size=(60, 2)), random.integers(3, size=60)
    X = pl.DataFrame({"kind": [None if c == 5 else "abcde"[c] for c in codes[:, 0]]})
    X = X.with_columns(size=pl.Series(codes[:, 1]).replace(5, None))
    sides = [side for size in range(1, 6) for side in combinations(range(6), size)]
    cuts = [[*range(cut), *gaps] for cut in range(1, 6) for gaps in ([], [5])]
    for task, impurity in (("classification", gini), ("regression", np.var)):
        least = [
            min(after(impurity, labels, np.isin(cells, side)) for side in options)
            for cells, options in zip(codes.T, (sides, cuts), strict=True)
        ]
        found = split_table(X, labels, task=task)
        assert found[:, -1].to_list() == pytest.approx(impurity(labels) - np.array(least))
        assert found["cart_split"].str.contains("missing").all()


NODE = pl.DataFrame(
    {
        "age": ["<=30", ">40", "a, b", "missing", None, "<=30"] * 2,
        "a=b": pl.Series([0.1, 0.2, 0.3, 0.4, None, 0.6] * 2, dtype=pl.Float32),
        "flag": [True, False, True] * 4,
        "size": pl.Series(list("SMLSML") * 2, dtype=pl.Enum(list("SML"))),
        "day": [dt.date(2024, 1, day) for day in range(1, 7)] * 2,
        "wait": [dt.timedelta(minutes=30 * count) for count in range(6)] * 2,
    }
)
# Any two sets of rows have different variances.
AMOUNTS = 3.0 ** np.arange(12)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age=<=30", [0, 5]),
        ({"age": ">40"}, [1]),
        ("age=a, b", [2]),
        ('age in {"a, b", ">40"} or missing', [1, 2, 4]),
        ("age=<=30,>40", [0, 1, 5]),
        ({"age": ["missing", None]}, [3, 4]),
        ("age is missing", [4]),
        ("age != >40", [0, 2, 3, 5]),
        ("a=b<=0.3", [0, 1, 2]),
        ({"a=b": 0.3}, [2]),
        ({"a=b": "> 0.3 or missing"}, [3, 4, 5]),
        ('0.1 < "a=b" <= 0.3', [1, 2]),
        ("a=b is not missing", [0, 1, 2, 3, 5]),
        (["flag=TRUE", "size >= M"], [2, 5]),
        ({"flag": np.False_}, [1, 4]),
        ("day <= 2024-01-02 12:00", [0, 1]),
        ({"day": dt.date(2024, 1, 3)}, [2]),
        ("wait > 1h 30min", [4, 5]),
    ],
)
def test_where_picks_the_rows(where, rows):
    expected = AMOUNTS.reshape(2, 6)[:, rows].var()
    assert split_table(NODE, AMOUNTS, where=where)["variance"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("agee=x", "Did you mean 'age'"),
        ("age=old", "no category 'old'"),
        ("flag<True", "no order"),
        ("a=b<tall", "'tall' is no number"),
        ("age", "COLUMN=VALUE"),
        (np.ones(12, dtype=bool), "COLUMN=VALUE"),
        (["size=S", "size=M"], "no rows.*size=a,b"),
    ],
)
def test_mistakes_in_where(where, words):
    with pytest.raises(ValueError, match=words):
        split_table(NODE, AMOUNTS, where=where)


def test_no_column_is_hidden_in_print(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    X = np.random.default_rng(0).integers(3, size=(40, 14))
    found, before = split_table(X, X[:, 0] > 0), pl.Config.state()
    for shown in (str(found), repr(pickle.loads(pickle.dumps(found))), found._repr_html_()):
        assert all(name in shown for name in [*found.columns, *found["column"]])
        assert "…" not in shown
        assert "&hellip;" not in shown
    assert max(map(len, str(found).splitlines())) <= 80
    assert pl.Config.state() == before


@pytest.mark.parametrize(
    ("where", "values"),
    [
        ("k=1,2", [1, 2]),
        ("k in {1, 1200}", [1, 1200]),
        ("k=1,200", [1200]),
        ("k!=1,2", [1.2, 1200]),
    ],
)
def test_where_lists_numbers(where, values):
    X = pl.DataFrame({"k": [1.0, 1.2, 2.0, 1200.0] * 2, "z": range(8)})
    y = [1.0, 20, 300, 4000, 2, 40, 600, 8000]
    expected = split_table(X, y, where={"k": values}, task="regression")
    assert split_table(X, y, where=where, task="regression").equals(expected)
