"""The blend that needs no settings. scikit-learn reads parameters from each class's signature."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from spinney.auto.learner import Auto
from spinney.base.arrays import Floats
from spinney.estimators.arguments import Sample, in_time
from spinney.estimators.base import Classifier, ModelMethods, Regressor
from spinney.estimators.parameters import (
    check_fit_options,
    jobs_or_all_cores,
    public_estimator,
    with_parameters,
)
from spinney.evaluation.fit_and_score import design_for, fit_and_score
from spinney.learn.workers import Workers
from spinney.scoring.designs import Plan
from spinney.scoring.measures import with_cut_off
from spinney.scoring.plain_card import card_from_plain, plain_card
from spinney.scoring.scorecard import Scorecard
from spinney.tables.dataset import Dataset

if TYPE_CHECKING:
    import polars as pl

_MEANINGS = {
    "n_jobs": "The number of threads: None or -1 is all cores. It never changes the result."
}


class AutoEstimator(ModelMethods):
    # With routing on, `groups` meant for a splitter must not be an error here.
    __metadata_request__fit: ClassVar = {"groups": False, "time": False}

    _learner_type = Auto
    _meanings = _MEANINGS
    _reads_text = True

    n_jobs: int | None
    verbose: int

    @property
    def _threads(self) -> int:
        return jobs_or_all_cores(self.n_jobs)

    def _workers(self) -> Workers:
        return Workers(self._threads)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Tune and score the members on folds, and blend them on all the rows.

        `X` is an array, a list of rows, a sparse matrix, or a pandas, polars or Arrow table, with
        its text, dates and gaps as they are. The folds hold out whole `groups`, or go forward in
        `time`. Each is an array or a column's name, and a column of groups is no feature.
        """
        if isinstance(groups, str):
            named = Sample.of(X, y, None, groups, None)
            X, groups = named.X, named.groups
        data = self._dataset(X, y, sample_weight, groups)
        data = in_time(data, X, groups, time)
        return self._fit_on(data, self._workers())

    def _fit_on(self, data: Dataset, workers: Workers) -> Self:
        check_fit_options(False, self.verbose)
        learner = self._learner()
        learner.check(data)
        design = design_for([learner], data, Plan(seed=learner.seed))
        result = fit_and_score(
            learner, data, design, workers, explain=True, verbose=bool(self.verbose)
        )
        card = replace(result.card, warnings=list(map(str, result.card.warnings)))
        return self._become(with_parameters(result.model, vars(self)), {"scorecard_": card})

    @property
    def scorecard_(self) -> Scorecard:
        """The score on the folds of the fit itself, under today's `threshold` and `positive`."""
        model = self._model
        if "scorecard_" not in vars(self):
            raise AttributeError(
                "A model file keeps no scorecard, so a loaded model has no scorecard_. Score it on "
                "new rows with spinney.evaluate, or keep it as a pickle, which does."
            )
        positive = vars(self).get("positive")
        return with_cut_off(vars(self)["scorecard_"], model.threshold, positive)

    @property
    def members_(self) -> "pl.DataFrame":
        """A polars frame: each `member`'s name, its held-out `skill`, and its `weight`."""
        import polars as pl

        kinds = {"member": pl.String, "skill": pl.Float64, "weight": pl.Float64}
        members = self._model.settings.get("members")
        if not (isinstance(members, list) and members and all(map(_is_standing, members))):
            raise ValueError("The model file is damaged: its list of members can't be read.")
        frame = pl.DataFrame(members, schema=kinds)
        return frame.sort("weight", descending=True, maintain_order=True)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "scorecard_" in state:
            state["scorecard_"] = plain_card(state["scorecard_"])
        return state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        super().__setstate__(state)
        if "scorecard_" in state:
            self.__dict__["scorecard_"] = card_from_plain(state["scorecard_"])


def _is_standing(entry: Any) -> bool:
    match entry:
        case {"member": str(), "skill": float() | None, "weight": float()}:
            return True
    return False


@public_estimator
class AutoClassifier(Classifier, AutoEstimator):
    """The most accurate model for classes that Spinney has: a blend of boosters that tunes itself.

    After `fit`, `scorecard_` has its score on held-out rows.
    """

    def __init__(
        self,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
        *,
        categorical_features: Any = None,
        positive: Any = None,
        threshold: float | None = None,
    ) -> None:
        self._keep(locals())


@public_estimator
class AutoRegressor(Regressor, AutoEstimator):
    """The most accurate model for numbers that Spinney has: a blend of boosters that tunes itself.

    After `fit`, `scorecard_` has its score on held-out rows.
    """

    def __init__(
        self,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
        *,
        categorical_features: Any = None,
        log_target: bool = False,
    ) -> None:
        self._keep(locals())

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Rows x 2: bounds that hold the target at the rate `coverage`, wider where unsure."""
        return self._model.predict_interval(self._table(X), coverage, self._threads)
