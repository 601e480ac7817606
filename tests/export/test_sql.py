import datetime as dt

import numpy as np
import polars as pl
import pytest

import spinney
from spinney.export.sql import DIALECTS, to_sql
from spinney.export.sql.sqlite import SQLite
from tests.export.engines import (
    TABLE,
    Engine,
    awkward_rows,
    check_predictions,
    numbers_for,
    renamed,
)
from tests.fitting import with_part
from tests.random_models import (
    LEARNERS,
    assembled_model,
    blended_model,
    boosted_model,
    calibrated_model,
    chain_model,
    fitted_model,
    random_frame,
)


def memorising(frame, y=None, **settings):
    """A tree that tells every row apart, so that any misread cell shows."""
    y = np.arange(len(frame)) + 1.0 if y is None else y
    return spinney.DecisionTreeRegressor(**settings).fit(frame, y)._model


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_predicts_alike(engine, form, learner, seed):
    seed += 4 * LEARNERS.index(learner)
    frame = random_frame(seed, 80)
    model = fitted_model(learner, seed, frame, max_leaf_nodes=None if seed % 4 == 0 else 12)
    engine.check(model, awkward_rows(model, frame))


@pytest.mark.parametrize("seed", range(12))
def test_every_test_and_route_predicts_alike(engine, form, seed):
    frame = random_frame(seed, 120)
    model = assembled_model(seed, frame, splits=25)
    engine.check(model, awkward_rows(model, frame))


@pytest.mark.parametrize("seed", range(4))
def test_a_link_is_obeyed(engine, form, seed):
    frame = random_frame(seed, 80)
    model = calibrated_model(seed, frame)
    engine.check(model, awkward_rows(model, frame))


@pytest.mark.parametrize("seed", range(10))
def test_boosters_predict_alike(engine, form, seed):
    frame = random_frame(seed, 80, 7 if seed else None)
    model = boosted_model(seed, frame)
    engine.check(model, awkward_rows(model, frame))


@pytest.mark.parametrize("seed", range(6))
def test_blends_predict_alike(engine, form, seed):
    frame = random_frame(seed, 80, 7)
    model = blended_model(seed, frame)
    engine.check(model, awkward_rows(model, frame))


@pytest.mark.parametrize("depth", [60, 1200])
def test_a_deep_tree_runs(engine, depth):
    model = chain_model(depth, 3)
    engine.check(model, numbers_for(model))


@pytest.mark.parametrize("depth", [SQLite.deepest_case, SQLite.deepest_case + 1])
def test_the_bushiest_trees_nest_within_the_limit_even_in_a_view(sqlite, depth):
    bits = np.arange(2**depth)[:, None] >> np.arange(depth) & 1
    frame = pl.DataFrame(bits.astype(str), orient="row")
    tree = spinney.DecisionTreeClassifier().fit(frame, bits.sum(axis=1) % 2)._model
    model = with_part(tree, "forest", trees=tree.part.trees * 2)
    engine = Engine("sqlite", sqlite)
    engine.check(model, frame)
    query = to_sql(model, TABLE, "sqlite")
    assert ("RECURSIVE" in query) == (depth > SQLite.deepest_case)
    sqlite.execute(f"CREATE VIEW scored AS SELECT prediction FROM ({query})")
    assert engine.run("SELECT sum(prediction) FROM scored")[1] == [(2 ** (depth - 1),)]
    sqlite.execute("DROP VIEW scored")


def test_thousands_of_trees_stay_within_the_limit_on_terms(sqlite):
    model = chain_model(1, 1)
    model = with_part(model, "forest", trees=model.part.trees * 2600)
    Engine("sqlite", sqlite).check(model, numbers_for(model, 5) - 1)


def test_sqlite_indexes_a_large_model_rather_than_scanning_it(sqlite, monkeypatch):
    monkeypatch.setattr(SQLite, "most_cases", 0)
    model = chain_model(40_000, 2)
    engine = Engine("sqlite", sqlite)
    engine.store(numbers_for(model))
    _, plan = engine.run(f"EXPLAIN QUERY PLAN {to_sql(model, TABLE, 'sqlite')}")
    assert {"split", "answers"} <= {row[-1].split()[1] for row in plan if "INDEX" in row[-1]}


@pytest.mark.parametrize("learner", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_constant_target_and_an_empty_column(engine, form, learner):
    frame = pl.DataFrame({"blank": pl.Series([None] * 3, dtype=pl.String), "x": [1.0, 2.0, 3.0]})
    model = getattr(spinney, learner)(2, random_state=0).fit(frame, [0, 0, 0])._model
    engine.check(model, frame.with_columns(blank=pl.lit("new")))


def test_duckdb_scores_a_pandas_frame_in_place(duckdb, form):
    pytest.importorskip("pandas")
    frame = random_frame(0, 60).drop("serial")
    model = fitted_model("cart", 0, frame)
    duckdb.register("frame", frame.cast({"when": pl.Datetime("ns")}).to_pandas())
    query = f"SELECT prediction FROM ({to_sql(model, 'frame')})"
    check_predictions(model, frame, np.array(duckdb.execute(query).fetchall()))


def test_many_classes(engine):
    frame = pl.DataFrame({"x": np.arange(300.0)})
    forest = spinney.RandomForestClassifier(2, random_state=0).fit(frame, np.arange(300) // 2)
    engine.check(forest._model, frame)


def test_other_columns_and_equal_rows_pass_through_in_order(engine, form):
    model = chain_model(6, 2)
    frame = pl.concat([numbers_for(model, 5)] * 3)
    frame = frame.with_columns(id=np.arange(15)[::-1], slot=pl.lit("a"), mass=0.0, node=-1.0)
    assert engine.check(model, frame) == ["prediction"]
    _, rows = engine.run(f"SELECT id FROM ({to_sql(model, TABLE, engine.dialect)}) AS scored")
    assert [row[0] for row in rows] == frame["id"].to_list()
    engine.check(model, frame.clear())


def test_an_absent_column_is_an_error_not_a_string(engine, form):
    model = chain_model(6, 2)
    engine.store(numbers_for(model).drop("x1"))
    with pytest.raises(Exception, match="x1"):
        engine.run(to_sql(model, TABLE, engine.dialect))


@pytest.mark.parametrize("scale", [1.7e307, 1e-300])
def test_extreme_targets_neither_overflow_nor_vanish(engine, form, scale):
    frame = pl.DataFrame({"x": np.arange(10.0)})
    forest = spinney.RandomForestRegressor(5, random_state=0).fit(frame, np.arange(10) * scale)
    engine.check(forest._model, frame)


def test_sqlite_reads_every_number_exactly(sqlite):
    numbers = np.random.default_rng(0).integers(2**64, size=3000, dtype=np.uint64).view(float)
    numbers = numbers[~np.isnan(numbers)]
    ordinary = np.ldexp(np.frexp(numbers)[0], np.arange(len(numbers)) % 100 - 35)
    for number in [*numbers.tolist(), *ordinary.tolist(), 5e-324, 2.0**53, -3.0, -np.inf]:
        assert sqlite.execute(f"SELECT {SQLite().number(number)}").fetchone() == (number,)


def test_cells_are_read_whatever_type_the_table_gave_them(engine):
    frames = {
        "TEXT": pl.DataFrame({"x": [9.0, 10.0, 100.0, None]}),
        "BIGINT": pl.DataFrame({"x": [True, False, None]}),
        "VARCHAR(9)": pl.DataFrame({"x": [True, False, None]}),
        "DOUBLE PRECISION": pl.DataFrame({"x": [3, 1, 2, None]}),
    }
    for kind, frame in frames.items():
        stored = frame.cast(pl.String if kind in ("TEXT", "VARCHAR(9)") else pl.Int64)
        model = memorising(frame, categorical_features=None if kind == "TEXT" else ["x"])
        engine.check(model, frame, stored, [kind])


def test_single_precision_cells_are_compared_as_doubles(engine):
    cells = np.float32(0.1) + np.arange(8, dtype="f4") * np.spacing(np.float32(0.1))
    frame = pl.DataFrame({"x": cells})
    engine.check(memorising(frame), frame)


def test_sqlite_takes_placeholders_as_missing(sqlite):
    frame = pl.DataFrame({"x": [-1.0, 0.0, 1.0, None, None, None]})
    stored = pl.DataFrame({"x": ["-1", "0", "1.0", "", "NaN", "NA"]})
    Engine("sqlite", sqlite).check(memorising(frame), frame, stored)


def test_times_with_a_zone_are_taken_in_utc(engine):
    start = dt.datetime(2024, 3, 1, 9, 59, 59, 999_600)
    moments = pl.Series("at", [start + dt.timedelta(microseconds=200 * n) for n in range(6)])
    frame = moments.dt.replace_time_zone("Asia/Kolkata").to_frame()
    engine.check(memorising(frame), frame, types=["TIMESTAMPTZ"])


def test_times_of_day(engine):
    frame = pl.DataFrame({"at": [dt.time(0, 0, 1, 140_000), dt.time(9, 30), dt.time(23), None]})
    stored = frame.select(pl.col("at").dt.to_string("%H:%M:%S%.f"))
    engine.check(memorising(frame), frame, stored, ["TIME"])


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP"])
def test_days_as_categories(engine, kind):
    frame = pl.DataFrame({"day": [dt.datetime(2024, 3, day) for day in (1, 2, 3)]})
    stored = frame.select(pl.col("day").dt.to_string("%F" if kind == "DATE" else "%F %T"))
    engine.check(memorising(frame, categorical_features=["day"]), frame, stored, [kind])


@pytest.mark.filterwarnings("ignore:Column 'x' has categories that differ")
def test_categories_that_look_alike_stay_apart(engine, form):
    texts = ["a", "A", "a ", "NULL", "nan", "\\" * 1500, "", None]
    frame = pl.DataFrame({"x": [*texts, "a\0b"]})
    rows = frame.head(len(texts)) if engine.dialect == "postgres" else frame
    collation = " COLLATE NOCASE" * (engine.dialect != "postgres")
    engine.check(memorising(frame), rows, types=[f"TEXT{collation}"])


def test_an_output_gives_way_to_a_column_of_its_name(engine, form):
    model = renamed(chain_model(4, 2), "Prediction", "prediction_")
    with pytest.warns(UserWarning, match="'prediction__'"):
        assert engine.check(model, numbers_for(model)) == ["prediction__"]


@pytest.mark.parametrize(("old", "proba"), [("prediction", False), ("proba_b", True)])
def test_an_old_prediction_does_not_pass_for_the_new(engine, form, old, proba):
    frame = pl.DataFrame({"x": [1.0, 2.0]})
    model = spinney.DecisionTreeClassifier().fit(frame, ["a", "b"])._model
    engine.store(frame.with_columns(pl.lit(0.5).alias(old)))
    with pytest.raises(Exception, match=f"(?i)ambiguous.*{old}|{old}.*ambiguous"):
        engine.run(to_sql(model, TABLE, engine.dialect, proba))


def test_several_outputs_are_named_after_their_targets(engine):
    frame = pl.DataFrame({"x": [1.0, 2.0, 3.0]})
    model = memorising(frame, pl.DataFrame({"low": [1, 2, 3], "high": [9, 7, 8]}))
    assert engine.check(model, frame) == ["prediction_low", "prediction_high"]


def test_names_that_differ_by_case_run_on_postgres_only(postgres):
    model = renamed(chain_model(4, 2), "size", "Size")
    Engine("postgres", postgres).check(model, numbers_for(model))
    for dialect in ("duckdb", "sqlite"):
        with pytest.raises(ValueError, match="can't tell the columns 'size' and 'Size' apart"):
            to_sql(model, "t", dialect)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["é" * 32 + "a", "é" * 32 + "b"], "can't tell"),
        (["a\0", "b"], "can't have the name"),
        (["", "b"], "can't have the name"),
        (["\ud800", "b"], "not valid Unicode"),
    ],
)
def test_names_that_postgres_cannot_hold_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        to_sql(renamed(chain_model(4, 2), *names), "t", "postgres")


@pytest.mark.parametrize(
    ("dialect", "most"), [("sqlite", 2000), ("postgres", 1600), ("duckdb", 5000)]
)
def test_columns_up_to_the_limit_run_and_one_more_is_refused(request, dialect, most):
    widest = chain_model(most - 1, most - 1)
    # DuckDB takes a minute to plan so wide a query.
    if dialect == "duckdb":
        assert f'"x{most - 2}"' in to_sql(widest, "t", dialect)
    else:
        # So many doubles would not fit in one of PostgreSQL's rows.
        rows = numbers_for(widest, 2).cast(pl.Float32)
        Engine(dialect, request.getfixturevalue(dialect)).check(widest, rows)
    with pytest.raises(ValueError, match=rf"{most + 1:,} columns.*{most:,}.*fewer columns"):
        to_sql(chain_model(most, most), "t", dialect)


def test_entries_up_to_the_limit_run_and_more_are_refused_with_a_remedy(engine, monkeypatch):
    # 50 splits and 51 leaves.
    model, dialect = chain_model(50, 2), type(DIALECTS[engine.dialect].dialect)
    monkeypatch.setattr(dialect, "most_entries", 101)
    engine.check(model, numbers_for(model))
    monkeypatch.setattr(dialect, "most_entries", 100)
    with pytest.raises(ValueError, match=r"too large.*needs 101 .*1\.1 times.*max_leaf_nodes"):
        to_sql(model, "t", engine.dialect)


@pytest.mark.parametrize(("dialect", "most"), [("postgres", 300), ("duckdb", 1000)])
def test_the_form_changes_just_past_the_limit_on_cases(request, dialect, most):
    largest = chain_model(most, 2)
    Engine(dialect, request.getfixturevalue(dialect)).check(largest, numbers_for(largest))
    assert "RECURSIVE" not in to_sql(largest, "t", dialect)
    assert "RECURSIVE" in to_sql(chain_model(most + 1, 2), "t", dialect)


def test_bad_arguments_are_refused():
    model = chain_model(1, 1)
    with pytest.raises(ValueError, match="Did you mean 'postgres'"):
        to_sql(model, "t", "postgresql")
    with pytest.raises(TypeError, match="table's name"):
        to_sql(model, numbers_for(model))
