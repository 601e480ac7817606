"""spinney fit"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from spinney.base.files import descriptor_of
from spinney.base.json_values import plain
from spinney.base.messages import aligned, counted, shortened
from spinney.base.threads import thread_count
from spinney.cli import output, own_output
from spinney.cli.cut_off import NO_CUT_OFF, CutOffFlags
from spinney.cli.files import guard_outputs
from spinney.cli.flags import (
    WORKED_OUT,
    Force,
    Jobs,
    Json,
    ReadFlags,
    TablePath,
    TargetName,
    Text,
    Texts,
)
from spinney.cli.summary import Summary
from spinney.cli.training_flags import (
    ALL_COLUMNS,
    SCORING,
    USUAL_SCORING,
    ColumnFlags,
    LearnerName,
    LogTarget,
    ScoringFlags,
    Seed,
    Trees,
    check_seed_and_jobs,
    chosen_settings,
    configured,
    reads_text,
    require_room_in_file,
    roles_of,
)
from spinney.cluster import require_dask
from spinney.evaluation.fit_and_score import design_for, fit_and_score
from spinney.evaluation.table_files import TableFile, read_test, read_training
from spinney.explain.importance import leading_columns
from spinney.export.predictions import held_out_table
from spinney.io import ReadOptions
from spinney.io.source import require_file
from spinney.io.writing import write_table
from spinney.learn.workers import Workers
from spinney.learners import DEFAULT, LEARNERS
from spinney.model.file import require_storable, save_model
from spinney.scoring import scorecard
from spinney.scoring.scorecard import Scorecard
from spinney.tables.dataset import Dataset
from spinney.tables.roles import Roles
from spinney.tables.series import require_column

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", "")


def fit(
    table: TablePath,
    /,
    *,
    target: TargetName,
    model: LearnerName = DEFAULT,
    out: Annotated[Text, Parameter(metavar="FILE")] = None,
    trees: Trees = None,
    log_target: LogTarget = False,
    assignments: Annotated[Texts, Parameter(name="--set", metavar="NAME=VALUE")] = (),
    seed: Seed = 0,
    jobs: Jobs = -1,
    cluster: Annotated[Text, Parameter(metavar="ADDRESS")] = None,
    json: Json = False,
    force: Force = False,
    columns: ColumnFlags = ALL_COLUMNS,
    test: Annotated[Text, Parameter(metavar="TABLE", group=SCORING)] = None,
    scoring: ScoringFlags = USUAL_SCORING,
    predictions: Annotated[Text, Parameter(metavar="FILE", group=SCORING)] = None,
    keep: Annotated[Texts, Parameter(metavar="COLUMN", group=SCORING)] = (),
    report: Annotated[Text, Parameter(metavar="FILE.html", group=SCORING)] = None,
    title: Annotated[Text, Parameter(metavar="TEXT", group=SCORING)] = None,
    cut_off: CutOffFlags = NO_CUT_OFF,
    reading: ReadFlags = WORKED_OUT,
) -> None:
    """Fit a model to a table, and say how good it is.

    Parameters
    ----------
    model
        The learner. forest is the quickest, and auto, a blend of boosters, the most accurate.
    out
        Save the model to this file.
    assignments
        Change a setting of the learner, such as max_depth=5. May be repeated.
    cluster
        Grow the trees on the Dask cluster whose scheduler has this address.
    test
        Score on the rows of this other table.
    predictions
        Write the held-out predictions to this .csv or .parquet file.
    keep
        Copy this column, such as an id, to --predictions. It is no feature. May be repeated.
    report
        Write a one-page HTML report to this file.
    title
        The report's heading.
    """
    check_seed_and_jobs(seed, jobs)
    scoring.check()
    cut_off.check()
    _check_test(test, scoring)
    if title is not None and report is None:
        raise ValueError(f"--title {title!r} is the report's heading. Add --report FILE.html.")
    kind = LEARNERS[model]
    chosen = chosen_settings(kind, assignments, trees, log_target=log_target)
    roles = replace(roles_of(target, columns, scoring, text=reads_text(kind, chosen)), keep=keep)
    files = {
        "--out": (out, own_output.MODEL),
        "--predictions": (predictions, own_output.PREDICTIONS),
        "--report": (report, own_output.REPORT),
    }
    guard_outputs(files, [table, test], force=force)
    if out is not None:
        if descriptor_of(Path(out)) == 1:
            raise ValueError(f"--out {out!r} is where the summary goes. Give a file name.")
        require_storable("trees", chosen.get(kind.trees_setting or "", 1))
    if predictions is not None and Path(predictions).suffix.lower() not in _TABLE_SUFFIXES:
        raise ValueError(f"--predictions writes .csv, .tsv or .parquet, not {predictions!r}.")

    def check_parts() -> None:
        from spinney.cluster.parts import require_divisible

        require_divisible(kind(**chosen))
        _check_parts(scoring, needs_rows=test is None and (predictions, report) != (None, None))

    options, threads = reading.options(), thread_count(jobs)
    with _opened(table, options, roles, threads, cluster, check_parts) as (file, workers):
        data, origin = file.data, dict(file.origin)
        parts = origin.get("parts", 1)
        learner = configured(kind, chosen, seed, data.outputs, parts)
        if out is not None:
            require_room_in_file(learner, data.outputs, parts)
        cut_off.check_classes(
            data.outputs, data.target.mean() if isinstance(data, Dataset) else None
        )
        design = None
        if isinstance(data, Dataset):
            learner.check(data)
            origin |= {"folds": scoring.folds, "horizon": scoring.horizon}
            design = None if test else design_for([learner], data, scoring.plan(seed))
        new = None if test is None else read_test(test, options, file)
        if new is not None and new.frame is not None and predictions is not None:
            for name in keep:
                require_column(new.frame.columns, name, f"--keep, in --test {test!r}")
        # With files to write, a reader who has gone is found out only after they are.
        with suppress(*[OSError] * any((out, predictions, report))):
            Summary(file).show(json=json)
        if "parts" in origin:
            dealt = counted(parts, "part")
            output.note(f"The rows are shuffled into {dealt}, and each tree learns from one.")
        on = design if new is None else new.data
        result = fit_and_score(
            learner, data, on, workers, explain=True, verbose=output.shows_progress()
        )

    result = cut_off.applied(result)
    # Files come first, so that a closed pipe doesn't lose the fit.
    fitted, scored = replace(result.model, origin=origin), new or file
    if out is not None:
        save_model(fitted, out)
    if predictions is not None and scored.frame is not None:
        write_table(held_out_table(fitted, result.card, scored.frame), predictions)
    if report is not None:
        from spinney.reporting.page import Report, Source

        page = Report.of(result, Source.of(scored, None if new is None else file), title)
        replace(page, aim=cut_off.aim).write(report)
    leading = leading_columns(result.evidence) if result.evidence else []
    if json:
        facts = {"model": model, "leading_columns": [name for name, _ in leading]}
        facts |= plain(cut_off.to_dict(result.card))
        if "min_samples_leaf" in fitted.settings:
            facts["min_samples_leaf"] = fitted.settings["min_samples_leaf"]
        output.print_json(result.card.to_dict(predictions=False) | Summary(file).to_dict() | facts)
        return
    output.say(f"Model: {kind.describe(fitted)}", *kind.remarks(fitted), "")
    _show(result.card, leading)
    if lines := cut_off.lines(result.card):
        output.say(*lines)
    _say_written(out, {"the held-out predictions": predictions, "the report": report})
    if model == DEFAULT and isinstance(data, Dataset):
        output.say("For a more accurate model that takes longer to fit, add --model auto.")


def _check_test(test: str | None, scoring: ScoringFlags) -> None:
    if test is None:
        return
    for flag, value in {"--folds": scoring.folds, "--horizon": scoring.horizon}.items():
        if value is not None:
            raise ValueError(f"Give --test or {flag}, not both: a test table needs no folds.")
    require_file(test)


def _check_parts(scoring: ScoringFlags, *, needs_rows: bool) -> None:
    if scoring.folds is not None or scoring.time is not None:
        raise ValueError(
            "--folds and --time need the whole table in one process, but this one is fitted in "
            "parts. Leave them out to score a sample, or give later rows as --test."
        )
    if scoring.baseline is not None:
        raise ValueError(
            f"--baseline {scoring.baseline!r} needs the whole table in one process, but this one "
            "is fitted in parts. Leave it out, and --drop that column."
        )
    if needs_rows:
        raise ValueError(
            "This table is fitted in parts, and only a sample of it is scored. For --predictions "
            "or --report, give the rows to score as --test."
        )


@contextmanager
def _opened(
    table: str,
    options: ReadOptions,
    roles: Roles,
    threads: int,
    cluster: str | None,
    before_parts: Callable[[], None],
) -> Iterator[tuple[TableFile[Any], Workers]]:
    """The table, and where its trees will grow."""
    if cluster is None:
        yield read_training(table, options, roles), Workers(threads)
        return
    require_dask("--cluster")
    from spinney.cluster.workers import DaskWorkers, connected
    from spinney.evaluation.cluster_files import ClusterFile

    found = ClusterFile.of(table, options)
    if found.in_parts:
        before_parts()
    with connected(cluster) as client:
        file = found.read_in_parts(client, roles) if found.in_parts else found.read_whole(roles)
        yield file, DaskWorkers(threads, client)


def _show(card: Scorecard, leading: list[tuple[str, float]]) -> None:
    output.say_block(str(card))
    if not leading:
        return
    rows = [[shortened(name), scorecard.score(lost)] for name, lost in leading]
    output.say("", "Leading columns, by the skill that is lost when each is shuffled:")
    output.say(*aligned(rows, "<>"))
    output.say("Will they be known at prediction time? If not, leave them out with --drop.")


def _say_written(out: str | None, others: dict[str, str | None]) -> None:
    output.say("", *(f"Wrote {what} to {path}." for what, path in others.items() if path))
    if out is None:
        output.say("The model was not saved. To keep it, add --out model.spinney.")
    else:
        output.say(f"Saved the model to {out}.")
