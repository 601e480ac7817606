"""What every estimator does: turn its arguments into a fit, hold the model, and be pickled."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Tags, check_consistent_length

from spinney.base.arrays import Array, Floats, Ints
from spinney.base.messages import warn
from spinney.base.threads import thread_count
from spinney.estimators.parameters import (
    configured_jobs,
    learner_with,
    seed_of,
    with_cut_off,
    with_parameters,
)
from spinney.learn.learner import Fitted, Learner
from spinney.learn.workers import JoblibWorkers, Workers
from spinney.model.cut_off import checked_threshold, require_class_to_flag
from spinney.model.model import Model
from spinney.scoring.metrics import as_weights, r2_score
from spinney.tables.conforming import conform
from spinney.tables.dataset import Dataset, Placing, new_rows
from spinney.tables.encoding import encode
from spinney.tables.pairing import require_paired
from spinney.tables.positive import with_positive
from spinney.tables.table import Table
from spinney.tables.target import class_positions, encode_target

if TYPE_CHECKING:
    import onnx
    import polars as pl


class Estimator(BaseEstimator):
    """scikit-learn's protocol, without its validation, which costs more than a small fit."""

    _learner_type: ClassVar[type[Learner]]
    _warns_of_column_y: ClassVar[bool] = True

    categorical_features: Any
    _views_: dict[str, Any]

    def _keep(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's `locals()` as the parameters."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _learner(self) -> Learner:
        return learner_with(self._learner_type, vars(self))

    def _workers(self) -> Workers:
        return JoblibWorkers(self._threads, configured_jobs(getattr(self, "n_jobs", None)))

    def _dataset(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Dataset:
        require_paired(X, y)
        return self._dataset_on(self._encoded(X), y, sample_weight, groups)

    @property
    def _reads_text(self) -> bool:
        return bool(vars(self).get("derive"))

    def _encoded(self, X: Any) -> Table:
        return encode(X, self.categorical_features, text=self._reads_text)

    def _dataset_on(self, table: Table, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        if isinstance(groups, str):
            raise ValueError(
                f"groups is {groups!r}, but fit takes each row's group. Give X[{groups!r}], and "
                "drop that column from X."
            )
        classify = isinstance(self, ClassifierMixin)
        target = encode_target(y, len(table), classify=classify, weights=sample_weight)
        if any(isinstance(labels[0], str) for labels in target.outputs.labels):
            # Imported here so that plain arrays don't wait for polars.
            from spinney.tables.task import require_clear_classes

            require_clear_classes(y, target.outputs)
        if self._warns_of_column_y and len(target.outputs) == 1 and _is_table(y):
            warn(
                "A column-vector y was passed when a 1d array was expected. It is taken as one "
                "output, so predictions have one dimension.",
                DataConversionWarning,
            )
        target = replace(target, outputs=with_positive(target.outputs, vars(self).get("positive")))
        if checked_threshold(vars(self).get("threshold")) is not None:
            require_class_to_flag(target.outputs, target.mean())
        return Dataset(table, target, Placing.of(len(table), groups))

    def _fit_on(self, data: Dataset, workers: Workers) -> Self:
        return self._adopt(self._learner().fit(data, workers))

    def _adopt(self, fitted: Fitted) -> Self:
        """Take over a fit, wherever it was made."""
        return self._become(with_parameters(fitted.model, vars(self)), {})

    def _restore(self, model: Model) -> Self:
        """Take over a model that was saved."""
        return self._become(model, {})

    def _become(self, model: Model, state: Mapping[str, Any]) -> Self:
        """Swap the whole fitted state in one step, so that no failure leaves half of it."""
        kept = {name: value for name, value in vars(self).items() if not _is_fitted_state(name)}
        self.__dict__ = {**kept, **self._attributes_of(model), **state}
        return self

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        """The fitted attributes that follow from the model alone."""
        columns = () if model.schema.all_numbers else model.schema.columns
        categorical = [column.kind == "category" for column in columns]
        attributes = {
            "model_": model,
            "n_features_in_": len(model.schema),
            "n_outputs_": len(model.outputs),
            "is_categorical_": np.array(categorical) if any(categorical) else None,
            # Filled on first use, which thus leaves the estimator's own dict as it was.
            "_views_": {},
        }
        if model.schema.named:
            attributes["feature_names_in_"] = np.array(model.schema.names, dtype=object)
        if (classes := model.outputs.classes) is not None:
            counts = model.outputs.class_counts
            attributes["classes_"] = classes[0] if len(classes) == 1 else list(classes)
            attributes["n_classes_"] = counts[0] if len(classes) == 1 else np.array(counts)
        return attributes

    @property
    def model_(self) -> Model:
        """Spinney's own model, with the `threshold` and `positive` that are set now."""
        return self._model

    @model_.setter
    def model_(self, model: Model) -> None:
        self.__dict__.update(model_=model, _views_={})

    @property
    def _model(self) -> Model:
        own = vars(self)
        if "model_" not in own:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' with "
                "appropriate arguments before using this estimator."
            )
        model: Model = own["model_"]
        threshold, positive = own.get("threshold"), own.get("positive")
        if threshold is positive is model.threshold is model.outputs.positive is None:
            return model
        last = self._views_.get("cut_off")
        if last is None or last[0] is not threshold or last[1] is not positive:
            last = self._views_["cut_off"] = threshold, positive, with_cut_off(model, own)
        return cast(Model, last[2])

    @property
    def _threads(self) -> int:
        return thread_count(configured_jobs(getattr(self, "n_jobs", None)))

    def _table(self, X: Any) -> Table:
        return conform(X, self._model.schema, type(self).__name__)

    def _values(self, X: Any) -> Floats:
        values = self._model.predict_row(X)
        return self._values_of(self._table(X)) if values is None else values

    def _values_of(self, table: Table) -> Floats:
        # Asking joblib takes a good part of one row's time.
        return self._model.predict(table, self._threads if len(table) > 1 else 1)

    def _ends(self, X: Any) -> Ints:
        return self._model.apply(self._table(X), self._threads)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed.

        It favours columns with many values; `permutation_importance` does not.
        """
        return self._model.impurity_importances(self._threads)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.target_tags.positive_only = bool(vars(self).get("log_target"))
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Plain data and the model file's bytes: no internal class, so it survives upgrades."""
        if not self.__sklearn_is_fitted__():
            return dict(vars(self))
        from spinney.model.file import to_bytes

        model = vars(self)["model_"]
        derived = self._attributes_of(model)
        state = {name: value for name, value in vars(self).items() if name not in derived}
        return {**state, "model_": to_bytes(model)}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        # A parameter added since the pickle was written takes its default.
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty:
                self.__dict__[name] = parameter.default
        self.__dict__.update(state)
        if "model_" in state:
            from spinney.model.file import from_bytes

            self.__dict__.update(self._attributes_of(from_bytes(state["model_"])))


def _is_fitted_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


def _is_table(y: Any) -> bool:
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2


class ModelMethods(Estimator):
    """What every fitted estimator adds to scikit-learn's. Each method imports what it runs."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, from which `spinney.load` gives the estimator back."""
        from spinney.model.file import save_model

        save_model(self._model, path)

    def to_text(self, tree: int = 0, max_depth: int | None = None, criteria: bool = False) -> str:
        """One tree as indented text, down to `max_depth`. `criteria` adds counts and gains.

        `tree` says which of a model's trees, counting from 0.
        """
        from spinney.explain.readable import to_text

        return to_text(self._model, tree, max_depth, criteria)

    def to_rules(self, tree: int = 0, max_depth: int | None = None) -> str:
        """One tree as a rule for each leaf, the highest rate first."""
        from spinney.explain.readable import to_rules

        return to_rules(self._model, tree, max_depth)

    def to_svg(self, tree: int = 0, max_depth: int | None = None, criteria: bool = False) -> str:
        """One tree as an SVG picture, which a notebook shows."""
        from spinney.explain.readable import to_svg

        return to_svg(self._model, tree, max_depth, criteria)

    def to_dot(self, tree: int = 0, max_depth: int | None = None, criteria: bool = False) -> str:
        """One tree in Graphviz's DOT language."""
        from spinney.explain.readable import to_dot

        return to_dot(self._model, tree, max_depth, criteria)

    def to_dict(self, tree: int = 0, max_depth: int | None = None) -> dict[str, Any]:
        """One tree ready for JSON: `columns`, `classes`, and `nodes` with the root first."""
        from spinney.explain.readable import to_dict

        return to_dict(self._model, tree, max_depth)

    def permutation_importance(
        self, X: Any, y: Any, *, sample_weight: Any = None, random_state: Any = 0
    ) -> "pl.DataFrame":
        """The skill lost when each column is shuffled, on rows that the model hasn't seen.

        Returns a polars frame of `column`, `importance`, and its 95% interval from `low` to
        `high`, the largest first.
        """
        from spinney.explain.importance import permutation_importance

        model, seed = self._model, seed_of(random_state)
        require_paired(X, y)
        new = new_rows(model.schema, model.outputs, X, y, sample_weight)
        return permutation_importance(model, new, seed, self._threads)

    def partial_dependence(self, X: Any, column: str | int) -> "pl.DataFrame":
        """The mean prediction for the rows of `X`, with one column set to each of some values.

        Returns a polars frame of those values, and `prediction` or a `proba_<class>` for each
        class. If the column had gaps, the last row has a null for its value.
        """
        from spinney.explain.dependence import partial_dependence
        from spinney.export.predictions import dependence_table

        curve = partial_dependence(self._model, self._table(X), column, self._threads)
        return dependence_table(self._model, curve)

    def reasons(self, X: Any, n: int = 3) -> "pl.DataFrame":
        """Each row's `n` leading columns in words, such as `calls = 5 (+31%)`, from SHAP values.

        Returns a polars frame of `reason_1` and so on, with a null where a row has no more. Effects
        are in the target's units, or in points of the positive class's probability; without one, of
        the predicted class's. The largest come first, but a row that is predicted to be of that
        class starts with those in its favour.
        """
        from spinney.explain.reasons import reasons

        return reasons(self._model, X, n, self._threads, type(self).__name__)

    def shap_values(self, X: Any, raw: bool = False) -> Floats:
        """Exact SHAP values, as rows x columns, with a last axis for classes or outputs.

        A row's values and `expected_value_` add up to its prediction, or its probabilities. With
        `raw`, they are those of the scores before any link: a calibrated forest's mean of trees, or
        a booster's sum. For two classes that is the log odds of the second, with no last axis.
        """
        from spinney.explain.shap import raw_shap_values, shap_values

        values = (raw_shap_values if raw else shap_values)(
            self._model, self._table(X), self._threads
        )
        outputs = self._model.outputs
        one_score = outputs.is_one_number or values.shape[2] < outputs.width
        return values[..., 0] if one_score else values

    @property
    def expected_value_(self) -> float | Floats:
        """The prediction from which `shap_values` start: one for each class or output."""
        model = self._model
        from spinney.explain.shap import expected_value

        value = expected_value(model)
        return float(value[0]) if self._model.outputs.is_one_number else value

    def to_onnx(self) -> "onnx.ModelProto":
        """The model as ONNX, with one input for each column. Needs `spinney[onnx]`."""
        from spinney.export.onnx import to_onnx

        return to_onnx(self._model)

    def to_sql(self, table: str, dialect: str = "duckdb", proba: bool = False) -> str:
        """One SELECT of the columns of `table` and `prediction`: duckdb, sqlite or postgres.

        With `proba`, a classifier adds a `proba_<class>` column for each class.
        """
        from spinney.export.sql import to_sql

        return to_sql(self._model, table, dialect, proba)


class Classifier(ClassifierMixin, ModelMethods):
    def predict(self, X: Any) -> Array:
        """Each row's likeliest class, or its class by `threshold`; rows x outputs for several."""
        if (shares := self._model.predict_row(X)) is not None:
            return self._labels(shares)
        table = self._table(X)
        if len(spans := self._model.row_blocks(len(table))) == 1:
            return self._labels(self._values_of(table))
        return np.concatenate([self._labels(self._values_of(table.take(span))) for span in spans])

    def _labels(self, shares: Floats) -> Array:
        model = self._model
        if model.outputs.classes is not None and len(model.outputs) == 1:
            return model.outputs.classes[0].take(model.winners(shares))
        labels = model.labels(shares)
        # Side by side with text, numpy would turn numbers into text.
        mixed = len({column.dtype.kind for column in labels}) > 1
        return np.stack(labels, axis=1, dtype=object if mixed else None)

    def predict_proba(self, X: Any) -> Any:
        """Rows x classes, in the order of `classes_`; a list of those for several outputs."""
        return self._by_output(self._values(X))

    def predict_log_proba(self, X: Any) -> Any:
        """The natural logarithm of `predict_proba`."""
        shares = self._values(X)
        with np.errstate(divide="ignore"):
            return self._by_output(np.log(shares))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted; with several outputs, every class."""
        outputs = self._model.outputs
        require_paired(X, y)
        predicted, actual = (class_positions(side, outputs) for side in (self.predict(X), y))
        check_consistent_length(predicted, actual)
        right = ((predicted == actual) & (actual >= 0)).all(axis=1)
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def _by_output(self, values: Floats) -> Floats | list[Floats]:
        outputs = self._model.outputs
        return values if len(outputs) == 1 else outputs.per_output(values)


class Regressor(RegressorMixin, ModelMethods):
    def _keep(self, arguments: Mapping[str, Any]) -> None:
        criterion = arguments.get("criterion")
        if isinstance(criterion, str) and criterion == "friedman_mse":
            warn(
                'The criterion "friedman_mse" is deprecated: it is the same as "squared_error", '
                "which is used instead.",
                FutureWarning,
            )
            arguments = {**arguments, "criterion": "squared_error"}
        super()._keep(arguments)

    def predict(self, X: Any) -> Floats:
        """A number for each row; rows x outputs for several outputs."""
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """`spinney.r2_score` of the predictions, which is NaN if `y` is constant."""
        require_paired(X, y)
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
