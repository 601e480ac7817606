"""The public metrics, and the checks on what they are given. Each takes weights and outputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinney.base import sums
from spinney.base.arrays import Array, Floats, as_array
from spinney.base.messages import warn
from spinney.base.sums import Level, Wide
from spinney.tables.pairing import require_paired
from spinney.tables.target import order_by_name

Multioutput = Literal["uniform_average", "variance_weighted", "raw_values"]


@dataclass(frozen=True, eq=False)
class Scored:
    """Targets and predictions as rows x outputs, without the rows of zero weight."""

    actual: Array
    predicted: Array
    weights: Floats | None
    kept: NDArray[np.bool_] | slice
    given_rows: int
    # Of the targets' columns, if they came as a table.
    names: Sequence[Any]

    def outputs(self) -> list[tuple[Array, Array]]:
        return list(zip(self.actual.T, self.predicted.T, strict=True))

    def alongside(self, values: Any, name: str) -> Array:
        """Other values of the same outputs, as rows x outputs."""
        return _as_outputs(values, name, self.actual.shape[1], self.names)

    def finite(self) -> "Scored":
        require_finite(self.actual, "y_true")
        require_finite(self.predicted, "y_pred")
        return self


def scored(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> Scored:
    return paired(y_true, y_pred, sample_weight).finite()


def paired(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> Scored:
    """As `scored`, but NaN and infinity may remain, which saves a pass over the rows."""
    actual, names = as_matrix(y_true, "y_true"), names_of(y_true)
    predicted = _as_outputs(y_pred, "y_pred", actual.shape[1], names)
    if len(actual) != len(predicted):
        raise ValueError(
            f"y_true has {len(actual)} rows but y_pred has {len(predicted)}. "
            "Give one prediction for each row."
        )
    require_paired(y_true, y_pred, ("y_true", "y_pred"))
    weights = as_weights(sample_weight, len(actual))
    whole = Scored(actual, predicted, weights, slice(None), len(actual), names)
    if weights is None or weights.min() > 0:
        return whole
    whole.finite()
    kept = weights > 0
    return replace(
        whole, actual=actual[kept], predicted=predicted[kept], weights=weights[kept], kept=kept
    )


def names_of(values: Any) -> list[Any]:
    """The column names of a pandas, polars or Arrow table; none for anything else."""
    return list(getattr(values, "column_names", getattr(values, "columns", ())))


def _as_outputs(values: Any, name: str, outputs: int, names: Sequence[Any]) -> Array:
    matrix = as_matrix(values, name)
    require_outputs(matrix, outputs, name)
    return matrix[:, order_by_name(names_of(values), names)]


def require_outputs(values: Array, outputs: int, name: str) -> None:
    if values.shape[1] != outputs:
        raise ValueError(
            f"{name} has {values.shape[1]} columns but the target has {outputs}. "
            "Give one column for each output."
        )


def as_numbers(values: ArrayLike, name: str) -> Array:
    return require_finite(as_matrix(values, name), name)


def as_matrix(values: ArrayLike, name: str) -> Array:
    """Numbers as rows x outputs."""
    array = _numeric(as_array(values), name)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"{name} has shape {array.shape}. Give at least one row, "
            "as a sequence of numbers or as rows x outputs."
        )
    return array.reshape(len(array), -1)


def require_finite(array: Array, name: str) -> Array:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row, output = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(
            f"{name} holds {array[row, output]} at position {row}. "
            "Drop the rows with missing or infinite values."
        )
    return array


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """Weights of extreme size are rescaled, so that their sums and products stay in range."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.shape != (rows, 1):
        raise ValueError(
            f"sample_weight has shape {np.shape(sample_weight)}. Give one for each of {rows} rows."
        )
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight holds {weights.min()} at position {weights.argmin()}. "
            "Weights must be zero or more."
        )
    largest = weights.max()
    if largest == 0:
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return np.asarray(weights[:, 0] if 1e-9 < largest < 1e9 else weights[:, 0] / largest)


def _numeric(array: Array, name: str) -> Array:
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O" and not any(isinstance(cell, str | bytes) for cell in array.flat):
        try:
            inferred = np.array(array.tolist())
            return inferred if inferred.dtype.kind in "biuf" else array.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{name} must hold numbers, none of them missing: {error}.") from None
    if array.size == 0:
        return np.empty(array.shape)
    cells = array.ravel().tolist()
    example = next((cell for cell in cells if isinstance(cell, str | bytes)), cells[0])
    raise ValueError(f"{name} holds {example!r}. Give real numbers.")


@dataclass(frozen=True)
class SumsOfSquares:
    """`sst = ssr + sse + cross`. With several outputs, each field has one value per output."""

    sst: float | Floats
    ssr: float | Floats
    sse: float | Floats
    cross: float | Floats


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Classic R2: the share of squared error removed, against the scored rows' own mean.

    Several outputs are averaged. `multioutput="variance_weighted"` pools their errors instead,
    and `"raw_values"` gives an array of their scores in place of a float. A constant target gives
    NaN (no error) or minus infinity, with a warning.
    """
    pair = paired(y_true, y_pred, sample_weight)
    return _r2(pair, pair.actual, partial(sums.mean_level, weights=pair.weights), multioutput)


def r2_oos(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    y_train: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Out-of-sample R2: the share of squared error removed, against the training mean.

    Give either `y_train`, or `baseline`: a number, one per output, or one per scored value.
    `sample_weight` weighs the scored rows; after weighted training, pass the weighted training
    mean as `baseline`. `multioutput` is as in `r2_score`.
    """
    if (y_train is None) == (baseline is None):
        raise ValueError(
            "Give exactly one of y_train (the training targets) and baseline (their mean, "
            "or any forecast to beat). To score against the rows' own mean, use r2_score."
        )
    pair = paired(y_true, y_pred, sample_weight)
    if baseline is not None:
        return _r2(pair, _baseline_by_row(baseline, pair), Level, multioutput)
    return _r2(pair, pair.alongside(y_train, "y_train"), sums.mean_level, multioutput)


def mse(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The mean squared error, averaged over outputs."""
    return float(Wide.mean_of(_errors(scored(y_true, y_pred, sample_weight))))


def pearson(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Pearson's r, averaged over outputs. NaN, with a warning, if either side is constant."""
    return _mean_correlation(scored(y_true, y_pred, sample_weight), sums.correlation)


def spearman(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Pearson's r of the ranks. Ties share their mean rank, and a weight counts as repeats."""
    return _mean_correlation(scored(y_true, y_pred, sample_weight), sums.rank_correlation)


def sums_of_squares(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> SumsOfSquares:
    """The total, regression and error sums of squares, and the cross term that links them.

    The result has the fields `sst`, `ssr`, `sse` and `cross`, and `sst = ssr + sse + cross`. With
    several outputs, each is an array.
    """
    pair = scored(y_true, y_pred, sample_weight)
    weights = 1.0 if sample_weight is None else np.asarray(sample_weight, float).ravel()[pair.kept]
    columns = []
    for actual, predicted in pair.outputs():
        level = sums.mean_level(actual, pair.weights)
        total, explained = (sums.scaled_deviations(values, level) for values in (actual, predicted))
        error = sums.scaled_deviations(actual, Level(predicted))
        squares = [_inner_product(part, part, weights) for part in (total, explained, error)]
        columns.append([*squares, 2 * _inner_product(error, explained, weights)])
    return SumsOfSquares(*(columns[0] if len(columns) == 1 else np.transpose(columns)))


def _inner_product(
    left: tuple[Floats, int], right: tuple[Floats, int], weights: Floats | float
) -> float:
    """Of two results of `sums.scaled_deviations`."""
    return float(Wide((weights * left[0] * right[0]).sum(), left[1] + right[1]))


def _errors(pair: Scored) -> list[Wide]:
    return [sums.mean_square(y, Level(p), pair.weights) for y, p in pair.outputs()]


def _baseline_by_row(baseline: ArrayLike, pair: Scored) -> Array:
    values = as_numbers(np.atleast_1d(as_array(baseline)), "baseline")
    outputs, order = pair.actual.shape[1], order_by_name(names_of(baseline), pair.names)
    if values.shape == (pair.given_rows, outputs):
        return values[pair.kept][:, order]
    if values.size in (1, outputs):
        return np.broadcast_to(values.ravel()[order], pair.actual.shape)
    raise ValueError(
        f"baseline has shape {np.shape(baseline)}. Give one number, one for each output, "
        f"or one for each value in the {pair.given_rows} rows of y_true."
    )


def _r2(
    pair: Scored,
    source: Array,
    level_of: Callable[[Array], Level],
    multioutput: Multioutput,
) -> float | Floats:
    """R2 against the baseline that `level_of` makes of each column of `source`."""
    if multioutput not in get_args(Multioutput):
        raise ValueError(
            f"multioutput is {multioutput!r}. "
            "Give 'uniform_average', 'variance_weighted' or 'raw_values'."
        )
    errors = _errors(pair)
    spreads = [
        sums.mean_square(actual, level_of(column), pair.weights)
        for actual, column in zip(pair.actual.T, source.T, strict=True)
    ]
    if not all(math.isfinite(square.fraction) for square in errors + spreads):
        pair.finite()
        require_finite(source, "y_train")
    if multioutput == "variance_weighted":
        errors, spreads = [Wide.mean_of(errors)], [Wide.mean_of(spreads)]
    if not all(spread.fraction for spread in spreads):
        warn("R2 is undefined: the baseline makes no error, as when the target is constant.")
    scores = 1 - np.array(list(map(Wide.over, errors, spreads)))
    return scores if multioutput == "raw_values" else float(scores.mean())


def _mean_correlation(
    pair: Scored, measure: Callable[[Array, Array, Floats | None], float]
) -> float:
    result = float(np.mean([measure(y, p, pair.weights) for y, p in pair.outputs()]))
    if math.isnan(result):
        warn("The correlation is undefined: y_true or y_pred is constant.")
    return result
