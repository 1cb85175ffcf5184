"""Write reference.json: generated draws of a normal model, with ArviZ's PSIS-LOO."""

import json
from pathlib import Path

import arviz as az  # type: ignore[import-untyped]
import numpy as np


def main() -> None:
    rng = np.random.default_rng(1)
    y = np.append(rng.normal(size=11), 9.0).round(3)
    mu = rng.normal(0.7, 0.8, size=1000).round(4)
    log_sigma = rng.normal(1.0, 0.25, size=1000).round(4)
    log_weights = rng.normal(0, 0.3, size=1000).round(4)
    residual = (y - mu[:, None]) / np.exp(log_sigma)[:, None]
    log_lik = -(residual**2) / 2 - log_sigma[:, None] - np.log(2 * np.pi) / 2
    data = az.from_dict(
        {"posterior": {"mu": mu[None]}, "log_likelihood": {"y": log_lik[None]}}
    )
    plain = az.loo(data, pointwise=True, reff=1.0)
    weighted = az.loo_approximate_posterior(
        data, log_p=log_weights, log_q=np.zeros(1000), pointwise=True
    )
    reference = {
        "Y": y.tolist(),
        "Points": np.column_stack([mu, log_sigma]).ravel().tolist(),
        "LogWeights": log_weights.tolist(),
        "Results": [
            {
                "ELPD": float(r.elpd),
                "StdErr": float(r.se),
                "EffectiveParameters": float(r.p),
                "Pointwise": r.elpd_i.values.tolist(),
                "KHat": r.pareto_k.values.tolist(),
                "Unreliable": int((r.pareto_k > r.good_k).sum()),
            }
            for r in (plain, weighted)
        ],
    }
    text = json.dumps(reference, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
