"""fit's cut-off and --keep, and score's sums of squares."""

import numpy as np
import polars as pl
import pytest

from tests.cli.running import card_of, refusal, run, table_of


def customers(path, seed):
    random = np.random.default_rng(seed)
    calls = random.random(300)
    frame = pl.DataFrame(
        {
            "account": [f"{number:05}" for number in random.permutation(300)],
            "price": [f"{number:.2f}" for number in random.integers(9, size=300) / 2],
            "calls": calls,
            "weight": random.integers(1, 4, 300),
            "buys": np.where(random.random(300) < calls**3, "yes", "no"),
        }
    )
    frame.write_csv(path)
    return frame


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers("old.csv", 0)
    return "fit", "old.csv", "--target", "buys", "--trees", 30, "--jobs", 1


def test_the_chosen_cut_off_is_reported_saved_and_obeyed(fit):
    aim = "--gain", 40, "--cost", 6
    card = card_of(*fit, *aim, "--weight", "weight", "--out", "m", "--predictions", "held.csv")
    held, cut = pl.read_csv("held.csv"), card["threshold"]
    flagged, weights = (held["proba_yes"] >= cut).to_numpy(), held["weight"].to_numpy()
    earned = weights * (40 * (held["buys"] == "yes").to_numpy() - 6)
    assert list(held["prediction"] == "yes") == list(flagged)
    assert card["flagged"] == pytest.approx(np.average(flagged, weights=weights))
    assert card["earnings"] == pytest.approx(earned[flagged].sum())
    assert card["earnings_flagging_all"] == pytest.approx(earned.sum())
    assert "Flagging everybody" in run(*fit, *aim).out

    customers("new.csv", 1)
    for flags, used in (((), cut), (("--threshold", 0.6), 0.6)):
        new = table_of("predict", "m", "new.csv", "--proba", *flags)
        assert list(new["prediction"] == "yes") == list(new["proba_yes"] >= used)
    assert card_of("evaluate", "m", "new.csv")["threshold"] == cut
    assert "other class" in refusal("predict", "m", "new.csv", "--positive", "no")


def test_a_share(fit):
    assert card_of(*fit, "--share", 0.2)["flagged"] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--threshold", 15), "--threshold is a probability"),
        (("--threshold", 0.2, "--share", 0.1), "not both"),
        (("--gain", 4), "Give both --gain and --cost"),
        (("--keep", "buys"), "--keep and --target"),
        (("--keep", "calls", "--use", "calls"), "--keep and --use"),
    ],
)
def test_refusals(fit, flags, message):
    assert message in refusal(*fit, *flags)


def test_regression_is_refused(fit):
    assert "is regression" in refusal("fit", "old.csv", "--target", "calls", "--share", 0.1)


@pytest.mark.parametrize("test", [False, True])
def test_kept_columns_are_copied_as_written(fit, test):
    scored = customers("new.csv", 1) if test else customers("old.csv", 0)
    flags = "--keep", "account", "--keep", "price", *["--test", "new.csv"] * test
    assert set(card_of(*fit, *flags, "--predictions", "held.csv")["columns"]) == {"calls", "weight"}
    held = pl.read_csv("held.csv", infer_schema=False)
    assert held["account", "price"].equals(scored["account", "price"])


def test_a_test_table_needs_the_kept_column(fit):
    customers("new.csv", 1).drop("price").write_csv("new.csv")
    assert "--keep" in refusal(
        *fit, "--keep", "price", "--test", "new.csv", "--predictions", "p.csv"
    )


def test_score_gives_the_sums_of_squares(tmp_path):
    (table := tmp_path / "t.csv").write_text("a,p\n3,4\n5,4\n7,6\n")
    command = "score", table, "--actual", "a", "--predicted", "p"
    card = card_of(*command)
    found = [card[name] for name in ("r2", "r_squared", "sst", "ssr", "sse", "cross")]
    assert found == pytest.approx([0.625, 0.75, 8, 3, 3, 2])
    assert "r squared" in run(*command).out


@pytest.mark.parametrize("flag", ["--drop", "--keep"])
def test_a_model_file_holds_no_cell_of_a_column_that_was_left_out(flag, tmp_path):
    frame = customers(tmp_path / "calls.csv", 0)
    rates = pl.Series("rate", ["71.31%", *["5%", "7%"] * 149, "6%"])
    frame.with_columns(rates).write_csv(tmp_path / "calls.csv")
    flags = ["--target", "buys", "--trees", "3", flag, "rate", "--predictions", tmp_path / "p.csv"]
    run("fit", tmp_path / "calls.csv", *flags, "--out", tmp_path / "model")
    assert b"0.713" not in (tmp_path / "model").read_bytes()
