"""spinney report"""

from typing import Annotated

from cyclopts import Parameter

from spinney.base.threads import thread_count
from spinney.cli import output, own_output
from spinney.cli.files import guard_outputs, open_model
from spinney.cli.flags import WORKED_OUT, Force, Jobs, ModelPath, ReadFlags, TablePath, Text
from spinney.evaluation.fit_and_score import design_for, fit_and_score, score_model
from spinney.evaluation.table_files import plan_of, read_new_rows
from spinney.evaluation.training_rows import is_training_table
from spinney.learn.workers import Workers
from spinney.learners import learner_of
from spinney.reporting.page import Report, Source


def report(
    model: ModelPath,
    table: TablePath,
    /,
    *,
    out: Annotated[str, Parameter(help="The page to write.", metavar="FILE.html")],
    title: Annotated[Text, Parameter(help="The page's heading.", metavar="TEXT")] = None,
    jobs: Jobs = -1,
    force: Force = False,
    reading: ReadFlags = WORKED_OUT,
) -> None:
    """Write a one-page HTML report on a saved model.

    On the model's training table, its learner is cross-validated. On any other table, the saved
    model is scored.
    """
    threads = thread_count(jobs)
    guard_outputs({"--out": (out, own_output.REPORT)}, [model, table], force=force)
    saved = open_model(model)
    file = read_new_rows(table, reading.options(), saved, saved.origin)
    data = file.data
    if is_training_table(saved, data):
        output.note("This is the model's training table, so its learner is refitted and scored.")
        learner = learner_of(saved).of(saved.settings).for_scoring()
        design, verbose = design_for([learner], data, plan_of(saved, data)), output.shows_progress()
        result = fit_and_score(
            learner, data, design, Workers(threads), explain=True, model=saved, verbose=verbose
        )
    else:
        result = score_model(saved, data, threads)
    Report.of(result, Source.of(file), title).write(out)
    output.say(f"Wrote the report to {out}.")
