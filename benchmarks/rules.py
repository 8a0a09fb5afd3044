"""Each learning rule, against a vectorised NumPy version in float32."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from scipy import optimize

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call


def hollow(matrix: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, 0)
    return matrix


def hebbian(x: np.ndarray) -> np.ndarray:
    return hollow(x.T @ x) / x.shape[1]


def covariance(x: np.ndarray) -> np.ndarray:
    return hebbian(x - x.mean()) / (1 - x.mean() ** 2)


def clipped(x: np.ndarray) -> np.ndarray:
    return np.sign(hollow(x.T @ x)) / x.shape[1]


def bounded(x: np.ndarray) -> np.ndarray:
    w, limit = np.zeros((x.shape[1],) * 2, np.int16), round(0.35 * x.shape[1] ** 0.5)
    for row in x.astype(np.int16):
        w += np.outer(row, row)
        np.clip(w, -limit, limit, out=w)
    return hollow(w) / np.float32(len(w))


def diluted(x: np.ndarray) -> np.ndarray:
    kept = np.triu(np.random.default_rng(0).random((x.shape[1],) * 2, np.float32) < 0.5)
    return 2 * hebbian(x) * (kept | kept.T)


def projection(x: np.ndarray) -> np.ndarray:
    return hollow(np.linalg.pinv(x) @ x)


def dreaming(x: np.ndarray) -> np.ndarray:
    damped = x.shape[1] * np.eye(len(x), dtype=x.dtype) + 10 * x @ x.T
    return hollow(x.T @ np.linalg.solve(damped, 11 * x))


def storkey(x: np.ndarray) -> np.ndarray:
    n = x.shape[1]
    w = np.zeros((n, n), x.dtype)
    for row in x:
        partner = (row / 2 - w @ row) / n
        w *= 1 + 2 / n
        w += np.column_stack([row, partner]) @ np.stack([partner, row])
        hollow(w)
    return w


def perceptron(x: np.ndarray) -> np.ndarray:
    w = previous = np.zeros((x.shape[1],) * 2, x.dtype)
    rate = 0.5 / np.linalg.eigvalsh(x @ x.T)[-1]
    for step in range(2000):
        stabilities = x * (x @ w)
        if stabilities.min() > 0.5:
            break
        change = (rate * np.maximum(1 - stabilities, 0) * x).T @ x
        moved = w + hollow(change + change.T)
        w, previous = moved + step / (step + 3) * (moved - previous), moved
    return w


def probability_flow(x: np.ndarray) -> np.ndarray:
    """By SciPy's L-BFGS, stopped by the same test. The diagonal holds the biases."""
    n = x.shape[1]
    decay, last = np.where(np.eye(n), np.float32(0.02), np.float32(0.2)), {}

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        w = flat.reshape(n, n).astype(x.dtype)
        flows = np.exp(np.minimum(-x * (x @ w + (1 - x) * w.diagonal()), 40))
        push = (flows * x / 2).T @ x
        gradient = decay * w - hollow(push + push.T) - np.diag((flows * x).sum(0))
        last["done"] = np.linalg.norm(gradient) < 0.004 * np.linalg.norm(w) + 1e-7 * len(x) * n**0.5
        return flows.sum() + (decay * w * w).sum() / 2, gradient.ravel().astype(float)

    def stop(_: np.ndarray) -> None:
        if last["done"]:
            raise StopIteration

    settings = {"jac": True, "method": "L-BFGS-B", "callback": stop, "options": {"maxcor": 5}}
    return hollow(optimize.minimize(cost, np.zeros(n * n), **settings).x.reshape(n, n))


def sleep(amount: float, restored: float, steps: int, x: np.ndarray) -> np.ndarray:
    rng, hebb = np.random.default_rng(0), hebbian(x)
    w = hebb.copy()
    for _ in range(steps):
        states, moved = rng.choice(np.float32([-1, 1]), (x.shape[1], 8)), True
        while moved:
            before = states.copy()
            for unit in rng.permutation(len(w)):
                states[unit] = np.copysign(1, w[unit] @ states)
            moved = (states != before).any()
        w += amount / steps * (restored * hebb - len(x) / 8 * hebbian(states.T))
    return w


def measure(name: str, theirs: Callable, shape: tuple[int, int], seed: int, peers: bool) -> Row:
    """One row of the table."""
    key, is_random = jax.random.key(seed), name in ("diluted", "unlearning", "daydreaming")
    patterns = hj.patterns.random(key, *shape)
    rule = partial(getattr(hj.classic, name), **{"key": key} if is_random else {})
    matrix, costs = first_call(lambda: rule(patterns).matrix())
    theirs = partial(theirs, np.asarray(patterns, np.float32))
    expected = theirs()
    # Rules that draw random numbers can agree only in the size of their weights.
    gap = np.linalg.norm(matrix) - np.linalg.norm(expected) if is_random else matrix - expected
    np.testing.assert_array_less(np.linalg.norm(gap), 0.05 * np.linalg.norm(expected))
    # Hebb's rule does no work until its matrix is asked for.
    ours = (lambda: rule(patterns).matrix()) if name == "hebbian" else partial(rule, patterns)
    plain, rival = best_times(ours, theirs, rounds=3)
    return {"hopjax ms": 1e3 * plain, "NumPy ms": 1e3 * rival, "× NumPy": rival / plain} | costs


LARGE, SMALL = (300, 2000), (250, 500)
ONE_PASS = hebbian, covariance, clipped, diluted, dreaming, projection, bounded, storkey
CASES = {
    f"{name}, {shape[0]} × {shape[1]:,}": partial(measure, name, theirs, shape)
    for name, theirs, shape in [
        *((rival.__name__, rival, LARGE) for rival in ONE_PASS),
        ("perceptron", perceptron, SMALL),
        ("probability_flow", probability_flow, SMALL),
        ("unlearning", partial(sleep, 0.6, 0, 260), (40, 150)),
        ("daydreaming", partial(sleep, 3, 1, 520), (40, 150)),
    ]
}
