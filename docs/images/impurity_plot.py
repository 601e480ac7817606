"""Draws impurity.svg, beside this file. Run: python docs/images/impurity_plot.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import entropy


def main():
    share = np.linspace(0, 1, 401)
    bits = entropy([share, 1 - share], base=2)
    # A fixed salt keeps the file's ids, and so its bytes, the same from run to run.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "spinney", "font.size": 11})
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    axes.plot(share, bits, color="#0072b2", label="Entropy, in bits")
    axes.plot(share, bits / 2, color="#0072b2", linestyle="--", label="Half the entropy")
    axes.plot(share, 2 * share * (1 - share), color="#d55e00", label="Gini")
    axes.set(xlim=(0, 1), ylim=(0, 1.03), xlabel="Share of the first class", ylabel="Impurity")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", frameon=False)
    figure.savefig(Path(__file__).with_name("impurity.svg"), metadata={"Date": None})


if __name__ == "__main__":
    main()
