"""What both forms of the SQL query share: the table's cells going in, and the names coming out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spinney.export.binary_parts import BinaryPart, binary_parts, whole_forest
from spinney.export.binary_trees import BinaryForest, MergedLookups
from spinney.export.cut_off import is_plain_mean, least_flagged
from spinney.export.derived import Needs, needs_of
from spinney.export.naming import free_prefix, output_names, plain_labels, probability_names
from spinney.export.sql.derived import derived_stages
from spinney.export.sql.dialect import ONCE, Dialect, case, select_list
from spinney.export.sql.links import Links
from spinney.export.sql.reading import coded
from spinney.model.link import Calibration
from spinney.model.model import Model
from spinney.tables.schema import Column

# A longer chain of additions would be nested too deeply.
_MOST_IN_ORDER = 200


@dataclass(frozen=True, eq=False)
class Query:
    model: Model
    parts: Sequence[BinaryPart]
    # None if the only part's sums, over its divisor, already give the prediction or rank classes.
    links: Links | None
    dialect: Dialect
    table: str
    proba: bool = False
    # Whether trees are added one by one, as `predict` adds them, to meet a cut-off to the bit.
    in_order: bool = False

    @classmethod
    def of(cls, model: Model, dialect: Dialect, table: str, *, proba: bool = False) -> "Query":
        parts, has_cut_off = binary_parts(model), model.threshold is not None
        if len(parts) == 1 and (alone := _without_link(parts[0], rank=not (proba or has_cut_off))):
            few = len(alone.forest.roots) <= _MOST_IN_ORDER
            in_order = has_cut_off and few and is_plain_mean(parts)
            return cls(model, [alone], None, dialect, table, proba, in_order)
        return cls(model, parts, Links(parts, model.outputs.width, dialect), dialect, table, proba)

    @cached_property
    def forest(self) -> BinaryForest:
        return whole_forest(self.parts)

    @cached_property
    def lookups(self) -> MergedLookups:
        return self.forest.merged_lookups(pack=True)

    @cached_property
    def prefix(self) -> str:
        """The start of every name that the query makes up next to the user's."""
        return free_prefix([*self.model.schema.names, self.table])

    @property
    def source(self) -> str:
        """The user's table, as `{prefix}table`."""
        table = self.dialect.lacking(self.dialect.name(self.table), self.outputs)
        return f"{table} AS {self.prefix}table"

    def cell(self, column: int) -> str:
        """The name of a column once it is coded as the model has it."""
        return f"{self.prefix}{column}"

    @property
    def cells(self) -> list[str]:
        return [self.cell(column) for column in self.forest.columns]

    @cached_property
    def needs(self) -> Needs:
        return needs_of(self.model, self.forest.columns, "SQL")

    @cached_property
    def stages(self) -> list[dict[str, str]]:
        """Expressions that define `cells` and their inputs, with NULL for the missing or unseen.

        The first stage reads the user's table, and each other one the stages before it.
        """
        schema, (own, derived) = self.model.schema, self.needs
        first = {self.cell(index): self._coded(schema.columns[index]) for index in own}
        return [first, *derived_stages(derived, schema, self.dialect, self.cell)]

    @property
    def coded_row(self) -> str:
        """A SELECT of the `cells` of the table's current row."""
        first, *later = map(select_list, self.stages)
        select, ctes = f"SELECT\n{first}", []
        for number, stage in enumerate(later):
            ctes.append(f"stage{number} AS ({select}\n{ONCE})")
            select = f"SELECT *,\n{stage}\nFROM stage{number}"
        return "WITH " + ",\n".join(ctes) + f"\n{select}" if ctes else select

    def _coded(self, column: Column) -> str:
        dialect = self.dialect
        # Unqualified, a name that SQLite doesn't know would be taken for a string.
        cell = f"{self.prefix}table.{dialect.name(column.name)}"
        return coded(dialect, cell, column, self.model.schema.conventions)

    @cached_property
    def outputs(self) -> list[str]:
        """The quoted name of each output's column, and then of any probabilities'."""
        outputs, columns, dialect = self.model.outputs, self.model.schema.names, self.dialect
        targets = outputs.names
        wanted = [f"prediction_{name}" for name in targets] if len(targets) > 1 else ["prediction"]
        names = output_names(wanted, columns, str.lower, dialect.most_name_bytes)
        if self.proba:
            wanted = probability_names(outputs)
            names += output_names(wanted, columns, dialect.name_key, dialect.most_name_bytes)
        return [dialect.name(name) for name in names]

    @cached_property
    def slots(self) -> list[range]:
        """Each output's places in a prediction."""
        outputs = self.model.outputs
        spans: list[range] = []
        for size in outputs.class_counts or [1] * len(outputs):
            first = spans[-1].stop if spans else 0
            spans.append(range(first, first + size))
        return spans

    def labels(self, output: int) -> list[str]:
        assert self.model.outputs.classes is not None
        return list(map(self.dialect.value, plain_labels(self.model.outputs.classes[output])))

    def flagged(self, probability: str, choices: Sequence[str]) -> str:
        """The choice for the positive class if its probability meets the cut-off, or the other."""
        positive = self.model.positive
        assert positive is not None
        least = self.dialect.number(least_flagged(self.model, self.parts, in_order=self.in_order))
        return case([(f"{probability} >= {least}", choices[positive])], choices[1 - positive])

    def beside_table(self, predictions: Sequence[str]) -> str:
        """The table's columns, and then one correlated expression for each output."""
        return f"SELECT {self.prefix}table.*,\n{self.named(predictions)}\nFROM {self.source}"

    def named(self, predictions: Sequence[str]) -> str:
        pairs = zip(predictions, self.outputs, strict=True)
        return ",\n".join(f"{prediction} AS {name}" for prediction, name in pairs)


def _without_link(part: BinaryPart, *, rank: bool) -> BinaryPart | None:
    """The part as a bare sum of trees, if it can be one. With `rank`, only labels matter."""
    link, offset = part.link, part.offset
    if part.weight != 1 or part.answers.shape[1] != part.width:
        return None
    if rank and isinstance(link, Calibration):
        part = part.with_constant((offset + link.floors) * part.divisor)
        part = replace(part, answers=part.answers * link.factors)
    elif link is not None:
        return None
    elif offset.any():
        part = part.with_constant(offset * part.divisor)
    return replace(part, offset=np.zeros_like(offset), link=None)


def check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(dialect.name_key(name), name)
        if twin != name:
            raise ValueError(
                f"{dialect.title} can't tell the columns {twin!r} and {name!r} apart. Rename one "
                "of them, and fit again."
            )
