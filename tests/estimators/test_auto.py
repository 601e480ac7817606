import pickle
import signal
import threading

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import spinney
from spinney import AutoClassifier, AutoRegressor, evaluate
from spinney.auto import learner, members, trials
from spinney.model.file import to_bytes
from tests.auto.tables import KINDS, fitted, new_rows, sales, target_of, unfitted
from tests.auto.tables import brief as brief
from tests.model.file_helpers import closed, opened

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
FRAME, Y = sales()
X = FRAME.select("price", "size").to_numpy()
ROW = np.arange(len(Y))


@pytest.fixture
def tried(monkeypatch, brief):
    """The held rows of each fold that is tried."""
    seen, real = [], trials.Trials.of

    def counting(*arguments):
        found = real(*arguments)
        seen.extend(fold.held for fold in found.folds)
        return found

    monkeypatch.setattr(trials.Trials, "of", counting)
    return seen


def values(model, frame):
    return getattr(model, "predict_proba", model.predict)(frame)


def expected_failures(estimator):
    reason = "Repeated rows are drawn and counted one by one, and a weighted row as one."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [AutoRegressor(1), AutoClassifier(1)], expected_failed_checks=expected_failures
)
def test_scikit_learn_protocol(estimator, check, monkeypatch, brief):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_in_a_pipeline(brief):
    pipeline = make_pipeline(StandardScaler(), AutoRegressor(1))
    assert np.corrcoef(cross_val_predict(pipeline, X, Y, cv=2), Y)[0, 1] > 0.6
    with pytest.raises(NotFittedError):
        _ = unfitted("number").members_


@pytest.mark.parametrize("kind", KINDS)
def test_pickles_and_files_keep_the_model(kind, tmp_path):
    model, rows = fitted(kind), new_rows()
    model.save(tmp_path / "model.spinney")
    loaded, unpickled = spinney.load(tmp_path / "model.spinney"), pickle.loads(pickle.dumps(model))
    assert unpickled.scorecard_.to_dict() == model.scorecard_.to_dict()
    assert loaded.get_params() == model.get_params() | {"n_jobs": None}
    for copy in (loaded, unpickled, pickle.loads(pickle.dumps(loaded))):
        assert type(copy) is type(model)
        assert copy.members_.equals(model.members_)
        np.testing.assert_array_equal(values(copy, rows), values(model, rows))
        if "classes" not in kind:
            np.testing.assert_array_equal(copy.predict_interval(rows), model.predict_interval(rows))
    with pytest.raises(AttributeError, match="model file keeps no scorecard"):
        _ = loaded.scorecard_


def load_damaged(path, damage):
    header, tensors = opened(to_bytes(fitted("trend").model_))
    damage(header, tensors)
    (path / "model.spinney").write_bytes(closed(header, tensors))
    return spinney.load(path / "model.spinney")


def test_damaged_intervals_are_refused(tmp_path):
    header, tensors = opened(to_bytes(fitted("trend").model_))
    damages = [lambda h, t, value=value: h.update(spread=value) for value in (None, 3, [], {})]
    for key in header["spread"]:
        damages.append(lambda h, t, key=key: h["spread"].update({key: "x"}))
        damages.append(lambda h, t, key=key: h["spread"].update({key: [-1]}))
    for name in filter(lambda name: name.startswith("spread"), tensors):
        damages.append(lambda h, t, name=name: t.pop(name))
    assert len(damages) > 15
    for damage in damages:
        with pytest.raises(ValueError, match="damaged"):
            load_damaged(tmp_path, damage)


@pytest.mark.parametrize(
    "value", [None, 3, "x", [], [3], [{}], [{"member": "a", "skill": "b", "weight": [1]}]]
)
def test_a_damaged_list_of_members_is_refused(value, tmp_path):
    model = load_damaged(tmp_path, lambda header, _: header["settings"].update(members=value))
    with pytest.raises(ValueError, match="damaged"):
        _ = model.members_


@pytest.mark.parametrize("kind", KINDS)
def test_shap_values_add_up_to_the_prediction(kind):
    model, rows = fitted(kind), new_rows()
    shap = model.shap_values(rows)
    assert shap.shape[:2] == rows.shape
    total = shap.sum(axis=1) + model.expected_value_
    np.testing.assert_allclose(total, values(model, rows), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("kind", ["trend", "three classes"])
def test_threads_change_no_byte(kind, brief, monkeypatch):
    monkeypatch.setattr("spinney.evaluation.folds.within_cores", lambda threads: min(threads, 7))
    models = (unfitted(kind).set_params(n_jobs=jobs) for jobs in (1, 2, 7))
    y = target_of(kind, Y)
    assert len({to_bytes(model.fit(FRAME, y).model_) for model in models}) == 1


@pytest.mark.parametrize("kind", ["logarithm", "two classes"])
def test_the_unit_of_weights_changes_nothing(kind, brief):
    def predicted(weights):
        return values(unfitted(kind).fit(FRAME, target_of(kind, Y), weights), FRAME)

    wanted, uneven = predicted(None), 1 + ROW % 3
    for unit in (1 / 150, 1, 1000):
        np.testing.assert_allclose(predicted(np.full(150, unit)), wanted, rtol=1e-9)
    np.testing.assert_allclose(predicted(uneven / 150), predicted(uneven), rtol=1e-9)


@pytest.mark.parametrize("kind", ["number", "trend", "logarithm", "two classes"])
def test_rows_of_no_weight_change_nothing(kind, brief):
    y, idle = target_of(kind, Y), ROW % 5 == 0
    wild = FRAME.with_columns(
        price=pl.when(pl.Series(idle)).then(1e300).otherwise("price"),
        colour=pl.when(pl.Series(idle))
        .then(pl.Series([f"hue {row % 60}" for row in ROW]))
        .otherwise("colour"),
    )
    assert wild["colour"].n_unique() == 15
    wild_y = np.where(idle, "no" if "classes" in kind else -1e308, y)
    time = "day" if kind == "trend" else None
    one = unfitted(kind).fit(FRAME.filter(~idle), y[~idle], time=time)
    other = clone(one).fit(wild, wild_y, ~idle, time=time)
    np.testing.assert_allclose(values(other, FRAME), values(one, FRAME), rtol=1e-9)
    assert other.scorecard_.skill == pytest.approx(one.scorecard_.skill)
    if "classes" not in kind:
        np.testing.assert_allclose(other.predict_interval(FRAME), one.predict_interval(FRAME))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_leaves_no_thread_and_no_model(jobs, monkeypatch):
    real, calls = members.Member.grown, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(members.Member, "grown", interrupted)
    model, before = AutoRegressor(jobs), threading.active_count()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(FRAME, Y)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (threading.active_count(), hasattr(model, "model_")) == (before, False)
    assert len(calls) < 15


def test_only_verbose_shows_progress(capsys, brief):
    AutoRegressor(1).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    AutoRegressor(1, verbose=1).fit(X, Y)
    out, err = capsys.readouterr()
    assert not out
    assert all(text in err for text in ("Scoring auto", "5/5", "Fitting", "100/100"))


@pytest.mark.parametrize("given", [{}, {"groups": ROW % 9}, {"time": "day"}])
def test_evaluate_gives_the_fits_own_card_from_one_round_of_folds(given, tried):
    card = AutoRegressor(1).fit(FRAME, Y, **given).scorecard_
    folds = 8 if "time" in given else 5
    assert len(tried) == folds
    assert evaluate(AutoRegressor(1), FRAME, Y, **given).to_dict() == card.to_dict()
    assert len(tried) == 2 * folds
    if "groups" in given:
        assert sum(len(set(held % 9)) for held in tried[:folds]) == 9


def test_groups_may_name_a_column(brief):
    frame = FRAME.with_columns(team=ROW % 9)
    model = AutoRegressor(1).fit(frame, Y, groups="team")
    assert model.scorecard_.to_dict() == evaluate(clone(model), frame, Y, groups="team").to_dict()
    np.testing.assert_array_equal(model.predict(frame), model.predict(FRAME))


@pytest.mark.parametrize(
    ("given", "design", "rows"),
    [
        ({"cv": 3}, "3-fold", 150),
        ({"time": "day", "horizon": "1mo"}, "forward in time", 119),
        ({"baseline": Y + 1}, "5-fold", 150),
    ],
)
def test_other_designs(given, design, rows, brief):
    card = evaluate(AutoRegressor(1), FRAME, Y, **given)
    assert (card.design, card.n) == (design, rows)
    if "baseline" in given:
        assert card.skill == pytest.approx(1 - np.mean((card.predictions - Y) ** 2))


def test_one_small_split_takes_no_part_in_the_fit(brief):
    wanted = AutoRegressor(1).fit(FRAME[:100], Y[:100]).predict(FRAME[100:])
    split = evaluate(AutoRegressor(1), FRAME, Y, cv=[(ROW[:100], ROW[100:])])
    given = evaluate(AutoRegressor(1), FRAME[:100], Y[:100], test=(FRAME[100:], Y[100:]))
    np.testing.assert_array_equal(split.predictions[100:], wanted)
    np.testing.assert_array_equal(given.predictions, wanted)


@pytest.mark.parametrize("logs", [False, True])
def test_a_large_table_is_scored_on_fewer_folds(logs, monkeypatch, tried):
    monkeypatch.setattr(learner, "_ENOUGH_ROWS", 30)
    assert AutoRegressor(1).fit(X, Y).scorecard_.n == 150
    monkeypatch.setattr("spinney.evaluation.folds._MANY_UNITS", 30)
    model = AutoRegressor(1, log_target=logs).fit(X, np.exp(Y / 3))
    card = model.scorecard_
    assert (card.design, card.n, len(tried)) == ("5-fold (1 of the folds)", 30, 6)
    assert pickle.loads(pickle.dumps(model)).scorecard_.to_dict() == card.to_dict()
    assert np.isfinite(model.predict_interval(X)).all()
    assert evaluate(AutoRegressor(1), X, Y, cv=5).n == 150


@pytest.mark.parametrize("kind", ["logarithm", "three classes"])
def test_a_report(kind, tmp_path, brief):
    spinney.report(unfitted(kind), FRAME, target_of(kind, Y), tmp_path / "page.html")
    assert "blend of" in (tmp_path / "page.html").read_text().lower()


def test_the_trend_is_a_tree_that_says_so_and_counts_for_its_column():
    model = fitted("trend")
    text = model.to_text(0, max_depth=1)
    assert "straight trend" in text
    assert "straight trend" not in model.to_text(1)
    assert "day <= 2024-05-29: " in text
    assert "(0 rows; 128 leaves below)" in text
    assert model.feature_importances_[0] > 0.9


def test_several_outputs_are_refused():
    with pytest.raises(ValueError, match="Auto predicts one column, but y has 2"):
        AutoRegressor().fit(X, np.column_stack([Y, Y]))
