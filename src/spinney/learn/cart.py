"""One CART tree."""

from dataclasses import dataclass
from typing import Any

from spinney.learn.class_weights import with_class_weights
from spinney.learn.exact import ExactLearner
from spinney.learn.learner import TreeLearner, among, refusal, setting
from spinney.learn.printed_thresholds import with_roundable, with_roundable_from_rows
from spinney.learn.pruning import prune, prune_by_cross_validation
from spinney.model.model import Model
from spinney.tables.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Cart(TreeLearner, ExactLearner):
    name = "cart"
    title = "CART tree"
    to_shrink = "set max_leaf_nodes, max_depth, min_samples_leaf or ccp_alpha"

    splitter: str = setting("best", "'best' or 'random'", among("best", "random"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.class_weight == "balanced_subsample":
            raise refusal(
                "class_weight", "'balanced' or a dict in a single tree", self.class_weight
            )

    @classmethod
    def recommended(cls, *, classify: bool) -> dict[str, Any]:
        return {"ccp_alpha": "cv"}

    @classmethod
    def describe(cls, model: Model) -> str:
        chosen = model.settings.get("ccp_alpha") == "cv"
        return super().describe(model) + ", pruned by cross-validation" * chosen

    @classmethod
    def remarks(cls, model: Model) -> list[str]:
        pruned = model.settings.get("ccp_alpha") and cls.is_mixed_leaf(model)
        return [cls.how_to_unprune("ccp_alpha=0")] if pruned else []

    @property
    def random_cuts(self) -> bool:
        return self.splitter == "random"

    def grow(self, data: Dataset, threads: int) -> Model:
        # As in scikit-learn, a single tree balances rows, or it would undo a booster's weights.
        weights = with_class_weights(self.class_weight, data.target, balance_rows=True)
        grower = self.grower(data, weights, threads)
        if self.random_cuts:
            tree = grower.grow(self.seed, None, weights, threads)
            tree = with_roundable_from_rows(tree, data.table, weights)
        else:
            tree, low = grower.grow_with_lows(self.seed, weights, threads)
            tree = with_roundable(tree, low)
        nodes, chosen = self.part_of([tree], data).nodes(0), {}
        if self.ccp_alpha == "cv":
            weighted = data.with_weights(weights)
            tree, chosen["chosen_ccp_alpha"] = prune_by_cross_validation(
                nodes, grower, weighted, self.seed, threads
            )
        else:
            tree = prune(nodes, self.ccp_alpha)
        return self.model_of(self.part_of([tree], data), data, threads, **chosen)
