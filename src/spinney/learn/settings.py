"""Everything that a user can set, for all five learners."""

from dataclasses import dataclass
from typing import Any, Literal

Learner = Literal["cart", "forest", "extra-trees", "id3", "c45"]


@dataclass(frozen=True)
class Settings:
    """Names and meanings are scikit-learn's. A learner ignores the ones that aren't its own."""

    learner: Learner = "forest"
    # From 0 to 2**64 - 1.
    seed: int = 0
    n_jobs: int | None = None

    # None is Gini for classes, and squared error for regression.
    criterion: str | None = None
    # Single trees only: a forest's is "best", and extra trees' is "random".
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float | Literal["cv"] = 0.0
    # -1, 0 or 1 for each column, or a dict of those by column name.
    monotonic_cst: Any = None
    # "balanced", "balanced_subsample", a dict by label, or a list of dicts for several outputs.
    class_weight: Any = None

    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: int | float | None = None
    out_of_bag: bool = False
    shrinkage: float | Literal["auto"] = 0.0
    quantiles: bool = False

    confidence: float = 0.25
    min_cases: int = 2
    prune: bool = True
    subtree_raising: bool = True

    @property
    def is_forest(self) -> bool:
        return self.learner in ("forest", "extra-trees")
