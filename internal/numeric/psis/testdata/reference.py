"""Write reference.json: generated log ratios with ArviZ's k-hat and weights."""

import json
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats


def main() -> None:
    rng = np.random.default_rng(1)
    ratios = {
        "bounded": -rng.exponential(size=1000),
        "log-normal": rng.normal(size=4000),
        "heavy": 0.9 * rng.exponential(size=1000),
        "collapsed": 30 * rng.normal(size=1000),
        "short": rng.normal(size=100),
    }
    cases = []
    for name, raw in ratios.items():
        stored = raw.round(6)
        log_weights, khat = array_stats.psislw(-stored)
        weights = np.exp(log_weights)
        cases.append(
            {
                "Name": name,
                "KHat": float(khat),
                "ESS": float(1 / np.sum(weights**2)),
                "Mean": float(weights @ stored),
                "LogRatios": stored.tolist(),
            }
        )
    text = json.dumps(cases, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
