"""One update of a modern network through `hj.run`, against torch's fused attention."""

from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call


@jax.jit
def products_alone(patterns: jax.Array, queries: jax.Array) -> jax.Array:
    """The two matrix products with no softmax, which no exact method can avoid."""
    size = min(len(patterns), 2**19 // len(queries))
    chunks = patterns[: len(patterns) // size * size].reshape(-1, size, patterns.shape[1])
    return jax.lax.scan(lambda total, x: (total + (queries @ x.T) @ x, None), queries, chunks)[0]


def measure(n_patterns: int, width: int, n_queries: int, seed: int, peers: bool) -> Row:
    """One row of the table."""
    rng = np.random.default_rng(seed)
    patterns, queries = (rng.standard_normal((n, width), "f") for n in (n_patterns, n_queries))
    memory, states = hj.modern.Memory(patterns, width**-0.5), jax.device_put(queries)
    ours = lambda memory, states: hj.run(memory, states, steps=1).state  # noqa: E731
    result, costs = first_call(partial(ours, memory, states))
    import torch  # only now, so that its memory is not counted

    keys, rows = (torch.from_numpy(array)[None, None] for array in (patterns, queries))
    theirs = partial(torch.nn.functional.scaled_dot_product_attention, rows, keys, keys)
    np.testing.assert_allclose(result, theirs()[0, 0], atol=1e-4)
    repeats = int(np.clip(2**30 // (n_patterns * width * n_queries), 1, 200))
    calls = (
        partial(ours, memory, states),
        partial(jax.jit(ours), memory, states),
        theirs,
        partial(products_alone, memory.patterns, states),
    )

    def repeated(call: partial) -> None:
        for _ in range(repeats):
            jax.block_until_ready(call())

    rounds = 3 if n_patterns >= 10**6 else 7
    seconds = best_times(*(partial(repeated, call) for call in calls), rounds=rounds)
    plain, jitted, rival, floor = (1e3 * time / repeats for time in seconds)
    times = {"hopjax ms": plain, "torch ms": rival, "products alone ms": floor}
    return times | {"× torch": rival / plain, "× torch, in jit": rival / jitted} | costs


CASES = {
    f"{n_patterns:,} × {width}, {n_queries:,} queries": partial(
        measure, n_patterns, width, n_queries
    )
    for n_patterns, width, n_queries in [
        (16_384, 256, 1024),
        (100_000, 64, 1024),
        (1_000_000, 64, 1024),
        (30_011, 100, 333),
        (100_000, 64, 1),
        (4096, 64, 256),
        (1000, 64, 100),
        (100, 32, 10),
    ]
}
