import json

import pytest

from spinney.cli.main import main
from spinney.explain import readable
from spinney.model.file import save_model
from tests.explain.mixed import mixed_table, model_of


@pytest.fixture
def saved(tmp_path):
    model = model_of(*mixed_table(60), "forest", n_estimators=2)
    save_model(model, tmp_path / "model.spinney")
    return model, str(tmp_path / "model.spinney")


@pytest.mark.parametrize("name", ["text", "rules", "svg", "dot"])
def test_each_format(saved, capsys, name):
    model, path = saved
    assert main(["show", path, "--format", name, "--tree", "1", "--depth", "2"]) == 0
    assert capsys.readouterr().out.strip() == getattr(readable, f"to_{name}")(model, 1, 2).strip()


def test_json(saved, capsys):
    assert main(["show", saved[1], "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == readable.to_dict(saved[0])


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--tree=2", "from 0 to 1"),
        ("--depth=-1", "--depth is -1"),
        ("--format=png", "png"),
        ("--out=tree.png", ".svg"),
    ],
)
def test_mistakes(saved, capsys, flag, words):
    assert main(["show", saved[1], flag]) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert not printed.out


@pytest.mark.parametrize("name", ["text", "svg", "dot"])
def test_criteria(saved, capsys, name):
    assert main(["show", saved[1], "--format", name, "--criteria"]) == 0
    expected = getattr(readable, f"to_{name}")(saved[0], criteria=True)
    assert capsys.readouterr().out.strip() == expected.strip()


@pytest.mark.parametrize("name", ["text", "rules", "svg", "dot", "json"])
def test_out_replaces_only_a_tree(saved, capsys, tmp_path, name):
    out = tmp_path / f"tree.{name}"
    assert main(["show", saved[1], "--format", name]) == 0
    command = ["show", saved[1], "--out", str(out), *["--format=rules"] * (name == "rules")]
    assert main(command) == main(command) == 0
    assert out.read_text(encoding="utf-8") == capsys.readouterr().out
    out.write_text("my notes")
    assert main(command) == 2
    assert main([*command, "--force"]) == 0
    assert main(["show", saved[1], "--out", saved[1], "--force"]) == 2
