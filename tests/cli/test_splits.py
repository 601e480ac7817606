import pytest

import spinney
from tests.cli.running import card_of, refusal, run


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_json_is_the_split_table(penguins_csv, target):
    frame = spinney.read_table(penguins_csv).drop_nulls(target)
    expected = spinney.split_table(frame.drop(target), frame[target])
    assert card_of("splits", penguins_csv, "--target", target)["splits"] == expected.to_dicts()


def test_text_lists_the_greatest_gain_first(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,same,weak,strong,y\n1,k,a,5,p\n2,k,b,5,p\n3,k,a,9,q\n4,k,b,9,q\n")
    result = run("splits", path, "--target", "y", "--use", "same")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert "Left out 'id' (row id). To keep a column, name it with --use." in lines
    assert "Before any split: entropy 1.000 bits, Gini 0.500" in lines
    assert lines[-9:-6] == [
        "strong 0.000 1.000 1.000 1.000 0.500 <= 7 | > 7",
        "same 1.000 0.000 0.000 undefined 0.000 none",
        "weak 1.000 0.000 1.000 0.000 0.000 a | b",
    ]
    assert lines[-3:] == ["strong 0.500 <= 7 | > 7", "same 0.000 none", "weak 0.000 a | b"]
    assert "gain ratio is undefined" in result.err


def test_a_misspelt_target_gets_the_nearest_name(penguins_csv):
    assert "'species'" in refusal("splits", penguins_csv, "--target", "specis")


def test_a_class_that_may_mean_unknown_is_refused(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n1,yes\n5,N/A\n3,no\n")
    assert "--missing 'N/A'" in refusal("splits", table, "--target", "y")
    assert "--missing" not in run("splits", table, "--target", "y", "--missing", "N/A").err


def test_where_may_be_repeated(penguins_csv):
    frame = spinney.read_table(penguins_csv)
    frame = frame.filter(frame["island"] != "Torgersen", frame["bill_length_mm"] <= 43.35)
    tests = "--where", "island=Biscoe,Dream", "--where", "bill_length_mm<=43.35"
    found = card_of("splits", penguins_csv, "--target", "species", *tests)
    assert found["rows_where"] == len(frame)
    expected = spinney.split_table(frame.drop("species"), frame["species"])
    assert found["splits"] == expected.to_dicts()
    assert (
        f"{len(frame)} of 344 rows" in run("splits", penguins_csv, "--target=species", *tests).out
    )
