"""Each library's forest, set to grow the same trees: full depth, on bootstraps."""

import math
import pickle
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np


class ScikitLearnLike:
    module = "sklearn.ensemble"

    def __init__(self, workload, trees, threads, seed):
        name = "RandomForestClassifier" if workload.classify else "RandomForestRegressor"
        self.forest = getattr(import_module(self.module), name)(
            n_estimators=trees, n_jobs=threads, random_state=seed, **self.options(workload)
        )

    def options(self, workload):
        return {}

    def fit(self, X, y):
        self.forest.fit(X, y)

    def predict(self, X):
        return self.forest.predict(X)

    def use_one_thread(self):
        self.forest.n_jobs = 1

    def saved_bytes(self):
        return len(pickle.dumps(self.forest, protocol=pickle.HIGHEST_PROTOCOL))


class Spinney(ScikitLearnLike):
    module = "spinney"

    def saved_bytes(self):
        with tempfile.TemporaryDirectory() as folder:
            self.forest.save(path := Path(folder) / "forest.spinney")
            return path.stat().st_size


class Intelex(ScikitLearnLike):
    module = "sklearnex.ensemble"


class SnapML(ScikitLearnLike):
    module = "snapml"

    def options(self, workload):
        columns = workload.X_train.shape[1]
        drawn = math.isqrt(columns) if workload.classify else columns
        return {"max_depth": None, "max_features": drawn, "use_histograms": False}


class YDF:
    module = "ydf"

    def __init__(self, workload, trees, threads, seed):
        import ydf

        ydf.verbose(0)
        columns = workload.X_train.shape[1]
        self.classify, self.threads = workload.classify, threads
        self.learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if self.classify else ydf.Task.REGRESSION,
            num_trees=trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=math.isqrt(columns) if self.classify else columns,
            compute_oob_performances=False,
            num_threads=threads,
            random_seed=seed,
        )

    def fit(self, X, y):
        self.model = self.learner.train({"x": X, "y": y})

    def predict(self, X):
        found = self.model.predict({"x": X}, num_threads=self.threads)
        if not self.classify:
            return found
        labels = np.array(self.model.label_classes(), dtype=int)
        return labels[found.argmax(axis=1) if found.ndim == 2 else (found > 0.5).astype(int)]

    def use_one_thread(self):
        self.threads = 1

    def saved_bytes(self):
        return len(self.model.serialize())


LIBRARIES = {
    "Spinney": Spinney,
    "scikit-learn": ScikitLearnLike,
    "scikit-learn-intelex": Intelex,
    "SnapML": SnapML,
    "YDF": YDF,
}
