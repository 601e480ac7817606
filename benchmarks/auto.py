"""Auto on noise, intervals, dates, text and a million rows: python -m benchmarks.auto [CASE ...]"""

import argparse
import warnings

import numpy as np
import pandas as pd

import spinney
from benchmarks import table_folder
from benchmarks.measuring import own_process, print_table, rounded, seconds_and_peak
from benchmarks.workloads import FOLDER, public_table

NOISE_TABLES, COVERAGE = 100, 0.9


def noise():
    """Tables of five numbers and two categories, whose target has nothing to do with them."""
    rows = []
    for size in (100, 500, 2000):
        rows.append([f"{size:,}"])
        for kind in (spinney.AutoRegressor, spinney.AutoClassifier):
            claims = 0
            for seed in range(NOISE_TABLES):
                random = np.random.default_rng([seed, size])
                X = pd.DataFrame(random.normal(size=(size, 5))).add_prefix("x")
                for count in (3, 30):
                    X[f"of {count}"] = [f"kind {code}" for code in random.integers(0, count, size)]
                y = random.normal(size=size)
                card = kind().fit(X, y if kind is spinney.AutoRegressor else y > 0.5).scorecard_
                claims += card.skill > 0 and card.p_value < 0.05
            rows[-1].append(f"{claims / NOISE_TABLES:.0%}")
    print_table(["Rows of noise", "Claims for numbers", "Claims for classes"], rows)


def _covered(bounds, actual):
    return np.mean((bounds[:, 0] <= actual) & (actual <= bounds[:, 1])), np.diff(bounds).mean()


def house_prices():
    """Conformal LightGBM calibrates one width on a quarter of the training rows."""
    from lightgbm import LGBMRegressor

    found = []
    for seed in range(3):
        rows = table_folder.split(FOLDER, "house_prices", seed)
        ours = spinney.AutoRegressor().fit(rows.X, rows.y).predict_interval(rows.new_X, COVERAGE)
        rows, cut = table_folder.with_categories(rows), len(rows.y) * 3 // 4
        peer = LGBMRegressor(verbose=-1).fit(rows.X[:cut], rows.y[:cut])
        errors = np.sort(np.abs(peer.predict(rows.X[cut:]) - rows.y[cut:]))
        margin = errors[int(np.ceil((len(errors) + 1) * COVERAGE)) - 1]
        theirs = np.add.outer(peer.predict(rows.new_X), [-margin, margin])
        found.append([_covered(bounds, rows.new_y) for bounds in (ours, theirs)])
    pairs = zip(("Auto", "Conformal LightGBM"), np.mean(found, axis=0), strict=True)
    rows = [[name, f"{inside:.1%}", rounded(width)] for name, (inside, width) in pairs]
    print_table(["house_prices", "In 90% interval", "Width"], rows)


def chicago():
    X = public_table("modeldata", "Chicago")
    y, cut, rows = X.pop("ridership").to_numpy(), int(0.85 * len(X)), []
    for title, columns in (("The date alone", ["date"]), ("All columns", list(X))):
        for time in ("date", None):
            model = spinney.AutoRegressor().fit(X[columns][:cut], y[:cut], time=time)
            later = X[columns][cut:]
            errors = [
                np.sum((y[cut:] - one) ** 2) for one in (model.predict(later), y[:cut].mean())
            ]
            inside, width = _covered(model.predict_interval(later, COVERAGE), y[cut:])
            figures = f"{1 - errors[0] / errors[1]:.3f}", f"{inside:.1%}", rounded(width)
            rows.append([title, time, *figures])
    print_table(["Chicago's last 15%", "time", "Skill", "In 90% interval", "Width"], rows)


def reviews():
    rows, new = (public_table("modeldata", name) for name in ("training_data", "testing_data"))
    model = spinney.AutoClassifier().fit(rows[["review"]], rows["score"])
    card = spinney.evaluate(model, new[["review"]], new["score"], cv="prefit")
    print_table(["Food reviews", "AUC"], [["From their text", f"{card.auc:.3f}"]])


def _cost_of_a_million():
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(1_000_000, 20, noise=1, random_state=0)
    taken, peak = seconds_and_peak(lambda: spinney.AutoRegressor().fit(X, y))
    return taken, peak + X.nbytes


def million():
    with own_process() as process:
        taken, peak = process.submit(_cost_of_a_million).result()
    row = ["1,000,000 x 20", rounded(taken), rounded(peak / 1e9)]
    print_table(["Friedman", "Fit, s", "Peak memory with the table, GB"], [row])


CASES = {case.__name__: case for case in (noise, house_prices, chicago, reviews, million)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    chosen = parser.parse_args().cases or list(CASES)
    if unknown := set(chosen) - set(CASES):
        parser.error(f"There is no case {min(unknown)}. Choose from {', '.join(CASES)}.")
    warnings.simplefilter("ignore")
    for name in chosen:
        CASES[name]()


if __name__ == "__main__":
    main()
