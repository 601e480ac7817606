"""The manual's examples run and print what it says, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from docs.renew_examples import DOCS, EXAMPLES, STEP, outputs
from tests.conftest import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples" / "README.md", *sorted(DOCS.rglob("*.md"))]
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?")
# Auto's linear score comes from BLAS, whose last bits vary, and one changed split moves the rest.
TOLERANCE = 0.005
ROWS_FOR_COMMANDS = 200


def named(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.search(r"(^|\| )spinney ", line)]


def run(script, folder, **options):
    done = subprocess.run(script, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{script}\n{done.stderr}"


def run_commands(page, folder):
    define = f'spinney() {{ {shlex.quote(sys.executable)} -m spinney "$@"; }}; '
    for command in commands(page):
        run(define + command, folder, shell=True)


def assert_alike(printed, shown):
    """The same words, and numbers within the tolerance or one in their last digit."""
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split(), printed
    for got, quoted in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=True):
        digit = 10 ** -len(quoted.partition(".")[2])
        expected = pytest.approx(float(quoted.replace(",", "")), rel=TOLERANCE, abs=1.01 * digit)
        assert float(got.replace(",", "")) == expected, printed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in EXAMPLES and (commands(page) or blocks(page, "python"))],
    ids=named,
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run_commands(page, tmp_path)
    if code := "".join(blocks(page, "python")):
        run([sys.executable, "-c", code], tmp_path)


@pytest.mark.parametrize("page", EXAMPLES, ids=named)
def test_worked_examples_give_what_they_show(page, tmp_path, monkeypatch):
    # More threads change no result, and waste processor time beside other tests.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    text = page.read_text("utf-8")
    for printed, step in zip(outputs(page, tmp_path), STEP.finditer(text), strict=True):
        assert_alike(printed, step["output"] or "")
    drawn = {picture.name for picture in tmp_path.glob("*.svg")}
    assert drawn == set(re.findall(r"\]\(images/(.*?)\)", text))

    # No command's output is shown, so a sample of each table will do, in far less time.
    for table in tmp_path.glob("*.csv"):
        header, *rows = table.read_text("utf-8").splitlines(keepends=True)
        table.write_text("".join([header, *rows[:: 1 + len(rows) // ROWS_FOR_COMMANDS]]), "utf-8")
    assert commands(page)
    run_commands(page, tmp_path)


@pytest.mark.parametrize("page", EXAMPLES, ids=named)
def test_worked_examples_quote_only_figures_that_they_show(page):
    shown = NUMBER.findall("".join(blocks(page, "python") + blocks(page, "text")))
    quoted = NUMBER.findall(prose(page).partition("\n## Source\n")[0])
    assert set(quoted) <= set(shown)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"\s]+)', prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, link


@pytest.mark.parametrize("module", ["", ".dask", ".ensemble", ".plot", ".tree"])
def test_the_reference_has_every_public_name(module):
    text = "".join(page.read_text("utf-8") for page in (DOCS / "api").glob("*.md"))
    entries = re.findall(r"^\.\. auto\w+:: (.*)\.(\w+)$", text, re.M)
    listed = [getattr(import_module(home), name) for home, name in entries]
    public = import_module(f"spinney{module}")
    assert [name for name in public.__all__ if getattr(public, name) not in listed] == []
