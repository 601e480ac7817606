"""spinney splits"""

from typing import Annotated

import polars as pl
from cyclopts import Parameter

from spinney.base.messages import aligned, counted, shortened
from spinney.cli import output
from spinney.cli.flags import WORKED_OUT, Json, ReadFlags, TablePath, TargetName, Texts
from spinney.cli.summary import Summary
from spinney.evaluation.table_files import read_training
from spinney.explain.splits import splits_of
from spinney.explain.wording import amount, bits
from spinney.tables.roles import Roles
from spinney.tables.task import Task

# Room for any threshold.
_LONGEST_BRANCH = 50
_HEADINGS = {
    "conditional_entropy": "Cond. entropy",
    "gain": "Gain",
    "split_information": "Split info",
    "gain_ratio": "Gain ratio",
    "gini_gain": "Gini gain",
    "variance_reduction": "Variance reduction",
}


def splits(
    table: TablePath,
    /,
    *,
    target: TargetName,
    where: Annotated[Texts, Parameter(metavar="COLUMN=VALUE")] = (),
    task: Task | None = None,
    drop: Annotated[Texts, Parameter(metavar="COLUMN")] = (),
    use: Annotated[Texts, Parameter(metavar="COLUMN")] = (),
    json: Json = False,
    reading: ReadFlags = WORKED_OUT,
) -> None:
    """Show each column's best split, under every criterion.

    Parameters
    ----------
    where
        Take only the rows that pass this test, such as outlook=sunny, outlook=rainy,sunny or
        'humidity<=75'. May be repeated.
    task
        Text, true-or-false and two-valued targets are classes, unless this says otherwise.
    drop
        Leave this column out. May be repeated.
    use
        Keep this column although it looks like a row id or is constant. May be repeated.
    """
    roles = Roles(target, task, drop, use)
    file = read_training(table, reading.options(), roles)
    summary = Summary(file)
    summary.show(json=json, each_column=False)
    found, rows = splits_of(file.data.table, file.data.target, where)
    if json:
        node = {"where": list(where), "rows_where": rows} if where else {}
        output.print_json(summary.to_dict() | node | {"splits": found.to_dicts()})
        return
    if where:
        output.say(f"Where {' and '.join(where)}: {rows:,} of {counted(len(file.data), 'row')}")
    _show(found)


def _show(found: pl.DataFrame) -> None:
    first = found.row(0, named=True)
    if "gain" in first:
        before = f"entropy {bits(first['entropy'])} bits, Gini {bits(first['gini'])}"
        many, two = _lines(found, "gain", "split"), _lines(found, "cart_gini_gain", "cart_split")
    else:
        before = f"variance {amount(first['variance'])}"
        many = _lines(found, "variance_reduction", "split")
        two = _lines(found, "cart_variance_reduction", "cart_split")
    output.say(f"Before any split: {before}", "")
    output.say("With a branch for each category, and one for gaps:", *many, "")
    output.say("With two branches, as in CART:", *two)


def _lines(found: pl.DataFrame, rank_by: str, split: str) -> list[str]:
    names = [name for name in _HEADINGS if name in found] if split == "split" else [rank_by]
    figure = bits if "gain" in found else amount
    rows = [["Column", *(_HEADINGS[name.removeprefix("cart_")] for name in names), "Split"]]
    for row in found.sort(rank_by, descending=True, maintain_order=True).iter_rows(named=True):
        figures = [figure(row[name]) for name in names]
        branches = " | ".join(shortened(one, _LONGEST_BRANCH) for one in row[split].split(" | "))
        rows.append([shortened(row["column"]), *figures, branches])
    return aligned(rows, f"<{'>' * len(names)}<")
