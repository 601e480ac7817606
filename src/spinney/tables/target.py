"""What is to be predicted, and the rows' weights and groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spinney.base.arrays import Array, Floats, Ints, Realigned, Rows, is_sparse
from spinney.base.messages import listing
from spinney.tables.cells import cells_of, is_missing
from spinney.tables.matching import Matcher
from spinney.tables.sources import array_of_rows

MAX_CLASSES = 20_000
_CONTAINERS = (list, tuple, set, frozenset, dict, np.ndarray)
# For each output, its classes. Empty for regression.
Labels = tuple[tuple[Any, ...], ...]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The targets' names and, for classification, each one's sorted labels.

    A prediction is `width` numbers: one for each output, or all outputs' classes side by side.
    """

    names: tuple[str, ...]
    classes: tuple[Array, ...] | None = None
    # The position of the class that the user named as positive.
    positive: int | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def class_counts(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.classes or ())

    @property
    def width(self) -> int:
        return sum(self.class_counts) or len(self.names)

    @property
    def is_one_number(self) -> bool:
        return self.classes is None and len(self.names) == 1

    @cached_property
    def labels(self) -> Labels:
        return tuple(tuple(as_labels(classes)) for classes in self.classes or ())

    def per_output(self, predictions: Floats) -> list[Floats]:
        """Class probabilities, as one array for each output."""
        return np.split(predictions, np.cumsum(self.class_counts[:-1], dtype=np.intp), axis=-1)


@dataclass(frozen=True, eq=False)
class Target(Realigned):
    """`values` is rows x outputs: float64, or int32 positions among the classes."""

    outputs: Outputs
    values: Array
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of a single column of classes. None for numbers, or for several columns."""
        labels = self.outputs.labels
        return labels[0] if len(labels) == 1 else None

    @property
    def codes(self) -> Array:
        """Each row's position among `classes`."""
        return self.values[:, 0].astype(np.intp)

    @cached_property
    def perfect(self) -> Floats:
        """Rows x width: what a perfect model would predict."""
        if self.outputs.classes is None:
            return self.values
        columns = zip(self.values.T, self.outputs.class_counts, strict=True)
        return np.hstack([codes[:, None] == np.arange(n) for codes, n in columns], dtype=np.float64)

    @cached_property
    def row_weights(self) -> Floats:
        """Weights of at most 1, whose sums can't overflow."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.max()

    def weighted(self, rows: Rows | None = None) -> Rows:
        """Those of `rows`, or of all rows, that have a weight above zero."""
        rows = np.arange(len(self)) if rows is None else rows
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def take(self, rows: Array) -> "Target":
        """Some rows, with all the classes kept, so that folds' predictions line up."""
        weights = None if self.weights is None else self.weights[rows]
        return Target(self.outputs, self.values[rows], weights)

    def under(self, known: Outputs) -> "Target":
        """Coded as a model's outputs are. Classes new to the model come after its own."""
        if len(self.outputs) != len(known):
            raise ValueError(
                f"The new y has {len(self.outputs)} columns, but the model predicts {len(known)}."
            )
        order = np.arange(len(known))[order_by_name(self.outputs.names, known.names)]
        if known.classes is None:
            return Target(known, self.values[:, order], self.weights)
        columns, classes = [], []
        for output, own in zip(order, known.labels, strict=True):
            codes, labels = _recoded(self.outputs.labels[output], own)
            columns.append(codes[self.values[:, output]])
            if len(known) > 1 and len(labels) > len(own):
                raise ValueError(
                    f"Column {self.outputs.names[output]!r} of the new y holds "
                    f"{listing(labels[len(own) :])}, which training lacked. Drop those rows, or "
                    "score a model of that column alone."
                )
            classes.append(np.array(labels, dtype=object))
        wider = replace(known, classes=tuple(classes))
        outputs = known if wider.width == known.width else wider
        return Target(outputs, np.column_stack(columns), self.weights)

    def mean(self) -> Floats:
        """The prediction of the unskilled model: weighted means, or class proportions."""
        shares = self.row_weights
        if self.outputs.classes is not None:
            counts = zip(self.values.T, self.outputs.class_counts, strict=True)
            totals = np.concatenate([np.bincount(codes, shares, size) for codes, size in counts])
            return np.asarray(totals / shares.sum())
        shares = shares / shares.sum()
        # Summing about one of the values is exact for a constant; halves can't overflow.
        halves = self.values.T / 2
        pivot = halves[:, np.argmax(shares)]
        return np.asarray(2 * (pivot + ((halves - pivot[:, None]) * shares).sum(axis=1)))


def columns_of(data: Any, argument: str) -> tuple[list[str | None], list[Array]]:
    """A vector or table as 1-D arrays, with the names that it has."""
    names, columns = _split(data, argument)
    for column in columns:
        types = set(map(type, column)) if column.dtype.kind == "O" else set()
        if column.ndim > 1 or any(issubclass(one, _CONTAINERS) for one in types):
            raise ValueError(
                f"Each cell of {argument} must be one value, not a list or the like. For several "
                "targets, give a table with a column for each."
            )
    return names, columns


def _split(data: Any, argument: str) -> tuple[list[str | None], list[Array]]:
    if is_sparse(data):
        raise ValueError(f"sparse multilabel-indicator for {argument} is not supported.")
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals as nw

        found = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(found, nw.DataFrame | nw.Series):
            series = list(found.iter_columns()) if isinstance(found, nw.DataFrame) else [found]
            names = [one.name if isinstance(one.name, str) and one.name else None for one in series]
            return names, [_array_of(one) for one in series]
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        data = data.tolist()
    array = array_of_rows(data, argument) if isinstance(data, list | tuple) else np.asarray(data)
    if array.dtype.kind == "U" and isinstance(data, list | tuple) and (array == "nan").any():
        array = np.asarray(data, dtype=object)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(
            f"{argument} should be a 1d array or a table, but has shape {array.shape}."
        )
    columns = [array] if array.ndim == 1 else list(array.T)
    return [None] * len(columns), columns


def _array_of(series: Any) -> Array:
    array: Array = series.to_numpy()
    # pyarrow fills the gaps of a dictionary array with one of its values.
    return np.array(series.to_list(), dtype=object) if series.null_count() else array


def _refuse(faulty: Array, fault: str, remedy: str) -> None:
    if faulty.any():
        raise ValueError(
            f"{fault} in {int(faulty.sum()):,} of {len(faulty):,} rows, first at position "
            f"{int(np.argmax(faulty))}. {remedy}"
        )


def _finite_numbers(column: Array, argument: str) -> Floats:
    if column.dtype.kind in "Mm":
        raise ValueError(f"{argument} holds dates or durations. Convert them to numbers first.")
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} holds complex numbers.")
    if column.dtype.kind == "O":
        column = np.array([np.nan if is_missing(value) else value for value in column], object)
    try:
        numbers = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must hold numbers: {error}.") from None
    _refuse(np.isnan(numbers), f"Input {argument} contains NaN", "Drop or fill those rows.")
    _refuse(np.isinf(numbers), f"Input {argument} contains infinity", "Drop those rows.")
    return numbers


def _labels(column: Array) -> tuple[Array, Ints]:
    if column.dtype.kind in "fc":
        _finite_numbers(column, "y")
    if column.dtype.kind in "Mm":
        _refuse(np.isnat(column), "Input y contains NaT", "Drop those rows.")
    whole = column.dtype.kind in "biu" and len(column) > 0
    if whole and int(column.min()) >= 0 and int(column.max()) < len(column):
        # Counting is several times as fast as sorting.
        numbers = column.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        places = np.cumsum(present, dtype=np.int32) - 1
        return np.flatnonzero(present).astype(column.dtype), places[numbers]
    if column.dtype.kind != "O":
        classes, codes = np.unique(column, return_inverse=True)
        return classes, codes.astype(np.int32)
    cells = column.tolist()
    distinct = set(cells)
    if any(map(is_missing, distinct)):
        _refuse(
            np.array([is_missing(c) for c in cells]), "Input y contains NaN", "Drop those rows."
        )
    try:
        ordered = sorted(distinct)
    except TypeError:
        raise ValueError(
            f"Unknown label type: y mixes kinds of labels, such as {listing(list(distinct))}."
        ) from None
    code = {label: position for position, label in enumerate(ordered)}
    classes = np.array(ordered, dtype=object if isinstance(ordered[0], str) else None)
    return classes, np.array([code[cell] for cell in cells], dtype=np.int32)


def _check_classes(classes: Array, rows: int) -> None:
    fractional = classes.dtype.kind == "f" and bool((classes != np.round(classes)).any())
    if fractional and len(classes) > max(2, rows // 10):
        raise ValueError(
            f"Unknown label type: continuous. The target has {len(classes):,} different numbers, "
            f"such as {listing(classes.tolist(), 3)}. Treat it as regression."
        )
    if len(classes) > MAX_CLASSES or len(classes) > max(1000, rows // 2):
        raise ValueError(
            f"The target has {len(classes):,} classes in {rows:,} rows, too many to learn (the "
            f"limit is 1,000, or up to {MAX_CLASSES:,} with two rows for each). If it is a "
            "quantity, treat it as regression."
        )


def encode_target(data: Any, rows: int, *, classify: bool, weights: Any = None) -> Target:
    if data is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    given, columns = columns_of(data, "y")
    _check_length("y", len(columns[0]), rows)
    several = len(columns) > 1
    names = tuple(name or (f"y{index}" if several else "y") for index, name in enumerate(given))
    if not classify:
        values = np.column_stack([_finite_numbers(column, "y") for column in columns])
        return Target(Outputs(names), values, encode_weights(weights, rows))
    classes, codes = zip(*map(_labels, columns), strict=True)
    for labels in classes:
        _check_classes(labels, rows)
    return Target(Outputs(names, classes), np.column_stack(codes), encode_weights(weights, rows))


def _check_length(argument: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows:,} rows, "
            f"but {argument} has {length:,}."
        )


def _vector(data: Any, argument: str, rows: int) -> Array:
    columns = columns_of(data, argument)[1]
    if len(columns) > 1:
        raise ValueError(f"{argument} must be one column, but has {len(columns)}.")
    _check_length(argument, len(columns[0]), rows)
    return columns[0]


def encode_weights(data: Any, rows: int, argument: str = "sample_weight") -> Floats | None:
    if data is None:
        return None
    column = np.full(rows, data) if np.isscalar(data) else _vector(data, argument, rows)
    weights = _finite_numbers(column, argument)
    _refuse(weights < 0, f"Negative values in {argument}", "Weights must be zero or more.")
    if not weights.any():
        raise ValueError(f"Every weight in {argument} is zero. At least one must be non-zero.")
    if weights.max() > np.finfo(np.float64).max / rows:
        raise ValueError(f"{argument} is too large to add up. Divide it by a constant.")
    return weights


def encode_groups(data: Any, rows: int) -> tuple[Ints, tuple[Any, ...]]:
    """Each row's group, as its position among the sorted labels; and those labels."""
    cells = cells_of(_vector(data, "groups", rows), "groups", as_category=True)
    remedy = "Give each row a group, or drop those rows."
    _refuse(np.isnan(cells.values), "The group is missing", remedy)
    return cells.values.astype(np.int32), cells.levels


def order_by_name(given: Sequence[Any], wanted: Sequence[Any]) -> list[int] | slice:
    """Where each wanted column is, if the names are the same ones. Otherwise, as they stand."""
    if set(given) == set(wanted) and len(set(wanted)) == len(wanted) == len(given) > 1:
        return [given.index(name) for name in wanted]
    return slice(None)


def as_labels(values: Array) -> list[Any]:
    """Python's own values. numpy would give times in nanoseconds as integers."""
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        coarser = values.astype(f"{values.dtype.kind}8[us]")
        values = coarser if (coarser == values).all() else values
    return list(values.tolist())


def label_positions(given: tuple[Any, ...], known: tuple[Any, ...]) -> list[int]:
    """Each given class's position among the known ones, or -1."""
    position, matcher = {label: code for code, label in enumerate(known)}, Matcher(list(known))
    found = (position[label] if label in position else matcher.find(label) for label in given)
    return [-1 if code is None else code for code in found]


def _other_classes(given: tuple[Any, ...], known: tuple[Any, ...]) -> ValueError:
    return ValueError(
        f"The new y holds {listing(given)}, but the model's classes are {listing(known)}. "
        "Spell the classes as in training."
    )


def _recoded(given: tuple[Any, ...], known: tuple[Any, ...]) -> tuple[Ints, list[Any]]:
    """Each given class's position among the labels: those known, and then the new ones."""
    codes = np.array(label_positions(given, known), dtype=np.int32)
    new = np.flatnonzero(codes < 0)
    if len(new) == len(codes):
        raise _other_classes(given, known)
    codes[new] = len(known) + np.arange(len(new))
    return codes, [*known, *(given[index] for index in new)]


def class_positions(data: Any, known: Outputs) -> Ints:
    """Rows x outputs: each label's position among the known classes, or -1."""
    given, columns = columns_of(data, "y")
    if len(columns) != len(known):
        raise ValueError(f"y has {len(columns)} columns, but the model predicts {len(known)}.")
    if not len(columns[0]):
        raise ValueError("There are no rows to score. Give at least one that has a target.")
    order = np.arange(len(known))[order_by_name(given, known.names)]
    positions = []
    for output, own in zip(order, known.labels, strict=True):
        classes, codes = _labels(columns[output])
        labels = tuple(as_labels(classes))
        found = label_positions(labels, own)
        # A fold may hold only classes that training lacked, but not of another type.
        if max(found) < 0 and isinstance(labels[0], str) != isinstance(own[0], str):
            raise _other_classes(labels, own)
        positions.append(np.array(found, dtype=np.int32)[codes])
    return np.column_stack(positions)


def encode_new_target(data: Any, rows: int, known: Outputs, weights: Any = None) -> Target:
    return encode_target(data, rows, classify=known.classes is not None, weights=weights).under(
        known
    )
