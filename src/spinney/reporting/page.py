"""The report: one HTML file that needs no network and runs no script."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from os import PathLike
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from spinney._version import VERSION
from spinney.base.files import replacing
from spinney.base.messages import counted, percent, printable
from spinney.evaluation.evidence import Evidence
from spinney.evaluation.fit_and_score import Evaluation
from spinney.evaluation.table_files import TableFile
from spinney.explain.dependence import dependence
from spinney.explain.importance import importances, shuffled_rows
from spinney.explain.outline import Outline
from spinney.explain.pictures.figure import tree_svg
from spinney.explain.pictures.markup import NAMESPACE
from spinney.explain.surrogate import surrogate_of
from spinney.io.source import STANDARD_INPUT
from spinney.learners import learner_of, title_of
from spinney.model.model import Model
from spinney.plot.drivers import MOST_BARS
from spinney.reporting import charts, opening, skill, tables
from spinney.reporting.numbers import share
from spinney.scoring import scorecard
from spinney.scoring.choosing import Aim
from spinney.scoring.scorecard import Scorecard, held_out_of

_CURVES = 6
_TREE_WIDTH = 1300
# A tree of at most the first many nodes is drawn whole, and a larger one to about the second.
_WHOLE_TREE, _TREE_TOP = 120, 40
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Source:
    """The table that was scored. `rows` counts those dropped for a missing target too."""

    rows: int
    name: str = ""
    dialect: str = ""
    dropped_rows: int = 0
    # Why each unused column was left out.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # The name and rows of the table that was learnt from, where that is another.
    training: tuple[str, int] | None = None

    @classmethod
    def of(cls, file: TableFile[Any], training: TableFile[Any] | None = None) -> "Source":
        other = None if training is None else (_name_of(training), training.rows)
        return cls(file.rows, _name_of(file), file.dialect, file.dropped_rows, file.left_out, other)


def _name_of(file: TableFile[Any]) -> str:
    """Without its folder, since the page is made to be sent to others."""
    return "standard input" if file.path == STANDARD_INPUT else PurePath(file.path).name


@dataclass(frozen=True, eq=False)
class Report:
    """Without `evidence`, as for another library's model, the page only scores the predictions."""

    card: Scorecard
    targets: tuple[str, ...]
    learner: str
    source: Source
    evidence: Evidence | None = None
    title: str | None = None
    # What the cut-off was chosen for.
    aim: Aim | None = None

    @classmethod
    def of(cls, result: Evaluation, source: Source, title: str | None = None) -> "Report":
        model = result.model
        trees = f" of {counted(model.tree_count, 'tree')}" * learner_of(model).ensemble
        learner = title_of(model) + trees
        return cls(result.card, model.outputs.names, learner, source, result.evidence, title)

    def html(self) -> str:
        sections = _scores(self)
        if (evidence := self.evidence) is not None:
            table = evidence.table
            sections |= _drivers(evidence) | _tree(evidence)
            sections |= {"columns": tables.columns(table), "column_count": len(table.schema)}
        return _template().render(report=self, version=VERSION, **sections)

    def write(self, path: str | PathLike[str]) -> None:
        with replacing(path) as temporary:
            temporary.write_text(self.html(), encoding="utf-8")


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _inline(svg: str) -> Markup:
    """Our own pictures, whose text is escaped. Inside HTML they need no namespace."""
    return Markup(svg.replace(f' xmlns="{NAMESPACE}"', "", 1))


def _short(name: object, longest: int = _LONGEST_NAME) -> str:
    text = str(name)
    return text if len(text) <= longest else text[: longest - 1] + "…"


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spinney.reporting"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"inline": _inline, "counted": counted, "short": _short}
    return environment.get_template("report.html")


def _scores(report: Report) -> dict[str, Any]:
    card = report.card
    lead, *others = charts.of_card(card)
    first_warnings, later_warnings = opening.warnings_by_place(card)
    return {
        "title": report.title or f"Predicting {_short(', '.join(report.targets))}",
        "today": date.today(),
        "verdict": opening.verdict(card),
        "basis": opening.basis(card),
        "answers": opening.answers(card, report.aim),
        "first_warnings": first_warnings,
        "later_warnings": later_warnings,
        "skill": skill.in_words(card),
        "figures": tables.figures(card),
        "lead": lead,
        "forecast": card.classes is None and held_out_of(card).design.times is not None,
        "charts": others,
        "confusion": None if card.classes is None else tables.confusion(card),
        "weighted": held_out_of(card).target.weights is not None,
        "grids": tables.grids(card),
    }


def _drivers(evidence: Evidence) -> dict[str, Any]:
    model = evidence.model
    ranked = importances(evidence)
    leading = [one.column for one in ranked[:_CURVES] if one.value > 0]
    curves = [curve for column in leading if (curve := dependence(evidence, column))]
    shown = [(model.schema.names[one.column], *one[1:]) for one in ranked[:MOST_BARS]]
    return {
        "importance": shown and charts.of_importance(shown),
        "ranking": [(name, *map(scorecard.score, rest)) for name, *rest in shown],
        "shuffled": shuffled_rows(evidence),
        "tested": len(ranked),
        "panels": charts.of_dependence(curves, model),
        "panel_rows": max((curve.rows for curve in curves), default=0),
    }


def _tree(evidence: Evidence) -> dict[str, Any]:
    model = evidence.model
    if not learner_of(model).ensemble:
        return {"tree": _drawings(_top_of(model)), "agreement": None}
    small = surrogate_of(evidence, share)
    if small is None:
        return {"tree": None}
    heading = f"A stand-in for the {small.subject}, not the model itself"
    # A classifier's stand-in predicts a probability, or else a class.
    written = None if model.outputs.classes is None else percent
    drawings = _drawings(Outline(small.model, written=written), heading)
    return {"tree": drawings, "agreement": small.agreement, "imitated": small.subject}


def _drawings(outline: Outline, heading: str | None = None) -> dict[str, str]:
    """The style sheet shows one or the other."""
    return {
        "wide": tree_svg(outline, heading, _TREE_WIDTH),
        "narrow": tree_svg(outline, heading, 0),
    }


def _top_of(model: Model) -> Outline:
    sizes = np.cumsum(np.bincount(model.nodes().depth))
    if sizes[-1] <= _WHOLE_TREE:
        return Outline(model)
    depth = int(np.searchsorted(sizes, _TREE_TOP, side="right")) - 1
    return Outline(model, max_depth=max(depth, int(sizes[1] <= _WHOLE_TREE)))
