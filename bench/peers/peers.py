"""Serves the JAX and scikit-learn side of the comparison.

Each line of standard input is a JSON request, and gets one line of JSON in reply.
"prepare" compiles the contenders for one piece of work and saves their answers;
"time" gives the shortest time of a call to one of them. Arrays travel as raw float64.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

# The libraries size their thread pools as they load.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_ENABLE_X64"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp

Array = Any
Function = Callable[..., Any]
Contenders = dict[str, Callable[[], Any]]

HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)


def jitted(f: Function, *args: Array) -> Callable[[], Any]:
    """Compiles f and moves its arguments to the device, outside the timed call."""
    on_device = [jnp.asarray(a) for a in args]
    compiled = jax.jit(f).lower(*on_device).compile()
    return lambda: jax.block_until_ready(compiled(*on_device))


def with_gradient(f: Function) -> Function:
    """Returns f's value at each row of its first argument, and the gradients."""

    def both(x: Array, *rest: Array) -> tuple[Array, Array]:
        value, pull_back = jax.vjp(lambda x: f(x, *rest), x)
        return value, pull_back(jnp.ones_like(value))[0]

    return both


def scikit_learn(
    kind: str, x: Array, weights: Array, means: Array, whiten: Array
) -> Callable[[], Any]:
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(len(weights), covariance_type=kind)
    model.weights_, model.means_, model.precisions_cholesky_ = weights, means, whiten
    return lambda: model.score_samples(x)


def log_sum_exp(x: Array) -> Contenders:
    return {"JAX": jitted(logsumexp, x)}


def diagonal_forms(
    wrap: Function, x: Array, weights: Array, means: Array, sds: Array
) -> Contenders:
    offset = np.log(weights) - (np.log(sds) + HALF_LOG_2PI).sum(1)
    precision = sds**-2

    def direct(x: Array, means: Array, whiten: Array, offset: Array) -> Array:
        z = (x[:, None, :] - means) * whiten
        return logsumexp(offset - 0.5 * (z * z).sum(-1), axis=1)

    def product(x: Array, square: Array, linear: Array, constant: Array) -> Array:
        return logsumexp((x * x) @ square + x @ linear + constant, axis=1)

    constant = offset - 0.5 * (means**2 * precision).sum(1)
    return {
        "JAX direct": jitted(wrap(direct), x, means, 1 / sds, offset),
        "JAX product": jitted(
            wrap(product), x, -0.5 * precision.T, (means * precision).T, constant
        ),
    }


def diagonal(x: Array, weights: Array, means: Array, sds: Array) -> Contenders:
    return diagonal_forms(lambda f: f, x, weights, means, sds) | {
        "scikit-learn": scikit_learn("diag", x, weights, means, 1 / sds)
    }


def diagonal_gradient(x: Array, weights: Array, means: Array, sds: Array) -> Contenders:
    return diagonal_forms(with_gradient, x, weights, means, sds)


def full(x: Array, weights: Array, means: Array, covariances: Array) -> Contenders:
    whiten = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1).copy()
    log_scale = np.log(np.diagonal(whiten, axis1=1, axis2=2)) - HALF_LOG_2PI
    offset = np.log(weights) + log_scale.sum(1)

    def direct(x: Array, means: Array, whiten: Array, offset: Array) -> Array:
        z = (x - means[:, None, :]) @ whiten
        return logsumexp(offset[:, None] - 0.5 * (z * z).sum(-1), axis=0)

    def product(x: Array, stacked: Array, shift: Array, offset: Array) -> Array:
        z = (x @ stacked).reshape(-1, *shift.shape) - shift
        return logsumexp(offset - 0.5 * (z * z).sum(-1), axis=1)

    stacked = np.concatenate(whiten, axis=1)
    shift = np.einsum("kd,kde->ke", means, whiten)
    return {
        "JAX direct": jitted(direct, x, means, whiten, offset),
        "JAX product": jitted(product, x, stacked, shift, offset),
        "scikit-learn": scikit_learn("full", x, weights, means, whiten),
    }


def logistic(z: Array, features: Array, y: Array) -> Contenders:
    def log_density(beta: Array, features: Array, y: Array) -> Array:
        eta = features @ beta
        prior = -(0.5 * beta * beta + HALF_LOG_2PI).sum()
        return prior + (y * eta - jax.nn.softplus(eta)).sum()

    batched = jax.vmap(jax.value_and_grad(log_density), in_axes=(0, None, None))
    return {"JAX": jitted(batched, z, features, y)}


WORK: dict[str, Callable[..., Contenders]] = {
    f.__name__: f for f in (log_sum_exp, diagonal, diagonal_gradient, full, logistic)
}


def shortest_time(call: Callable[[], Any], budget: float) -> float:
    best, end = float("inf"), time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        call()
        now = time.perf_counter()
        best = min(best, now - start)
        if now >= end:
            return best


def save_answer(call: Callable[[], Any], path: str) -> str:
    np.concatenate([np.ravel(a) for a in jax.tree.leaves(call())]).tofile(path)
    return path


def main() -> None:
    contenders: Contenders = {}
    for line in sys.stdin:
        request = json.loads(line)
        reply: Any
        if "prepare" in request:
            arrays = [
                np.fromfile(a["path"]).reshape(a["shape"]) for a in request["arrays"]
            ]
            contenders = WORK[request["prepare"]](*arrays)
            reply = {
                name: save_answer(call, os.path.join(request["dir"], name))
                for name, call in contenders.items()
            }
        else:
            reply = shortest_time(contenders[request["time"]], request["budget"])
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
