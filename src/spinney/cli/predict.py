"""spinney predict"""

from typing import Annotated

from cyclopts import Parameter

from spinney.base.messages import counted, gist
from spinney.base.progress import progress_bar
from spinney.base.threads import thread_count
from spinney.cli import output, own_output
from spinney.cli.files import guard_outputs, open_model
from spinney.cli.flags import WORKED_OUT, Force, Jobs, ModelPath, ReadFlags, TablePath, Text, Texts
from spinney.evaluation.table_files import model_reading
from spinney.export.predictions import Wanted, prediction_tables
from spinney.io.blocks import blocks_of
from spinney.io.writing import table_writer

Switch = Annotated[bool, Parameter(show_default=False)]


def predict(
    model: ModelPath,
    table: TablePath,
    /,
    *,
    out: Annotated[Text, Parameter(metavar="FILE")] = None,
    keep: Annotated[Texts, Parameter(metavar="COLUMN")] = (),
    proba: Switch = False,
    threshold: Annotated[float | None, Parameter(metavar="P")] = None,
    positive: Annotated[Text, Parameter(metavar="CLASS")] = None,
    interval: Annotated[float | None, Parameter(metavar="SHARE")] = None,
    reasons: Annotated[int | None, Parameter(metavar="N")] = None,
    shap: Switch = False,
    jobs: Jobs = -1,
    force: Force = False,
    reading: ReadFlags = WORKED_OUT,
) -> None:
    """Predict each row of a table with a saved model.

    Parameters
    ----------
    out
        Write to this .csv or .parquet file, instead of standard output.
    keep
        Copy this column of the table to the output. May be repeated.
    proba
        Add each class's probability.
    threshold
        Predict the positive one of two classes where its probability is at least this. It
        replaces the model's own cut-off.
    positive
        The class that --threshold, --reasons and --shap are about, if not the model's own.
    interval
        Add bounds that hold this share of outcomes, such as 0.9. Needs --model auto, or a forest
        that was fitted with --set quantiles=true.
    reasons
        Add each row's N leading columns in words, with their values and effects.
    shap
        Add each column's contribution to the prediction.
    """
    guard_outputs({"--out": (out, own_output.PREDICTIONS)}, [model, table], force=force)
    threads = thread_count(jobs)
    fitted = open_model(model)
    fitted = fitted.with_positive(positive, threshold)
    wanted = Wanted(proba, threshold, interval, shap, reasons)
    wanted.check(fitted)
    options, columns = model_reading(reading.options(), fitted.schema, fitted.origin)
    with (
        # Every block may raise the same warning.
        output.warnings_as_notes(gist),
        table_writer(out) as write,
        blocks_of(table, options, columns) as blocks,
        progress_bar("Predicting", output.shows_progress(beside_results=out is None)) as progress,
    ):
        done, under_way = 0, 0.0

        def advance(rows: float) -> None:
            # Explaining one piece can take minutes, so the bar moves within it.
            nonlocal under_way
            under_way += rows
            if progress:
                progress(done + int(under_way), blocks.rows)

        for block in blocks.read():
            for piece in prediction_tables(fitted, block, keep, wanted, threads, advance):
                write(piece)
                done, under_way = done + piece.height, 0.0
                advance(0)
    if out is not None:
        output.note(f"Wrote {counted(done, 'prediction')} to {out}.")
