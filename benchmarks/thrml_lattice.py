"""thrml's block Gibbs sampler on a two-coloured lattice."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from thrml import Block, SamplingSchedule, SpinNode, sample_states
from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init


def sampler(
    bonds: Any, colours: np.ndarray, temperature: float, n_chains: int, sweeps: int
) -> Callable[[], jax.Array]:
    """A compiled call that gives each chain's last state. `bonds` is a COO upper triangle."""
    nodes = [SpinNode() for _ in colours]
    edges = [(nodes[i], nodes[j]) for i, j in zip(bonds.row, bonds.col, strict=True)]
    weights, beta = jnp.asarray(bonds.data, float), jnp.array(1 / temperature)
    model = IsingEBM(nodes, edges, jnp.zeros(len(nodes)), weights, beta)
    blocks = [Block([nodes[i] for i in np.flatnonzero(colours == colour)]) for colour in (0, 1)]
    program = IsingSamplingProgram(model, blocks, clamped_blocks=[])
    schedule = SamplingSchedule(n_warmup=sweeps, n_samples=1, steps_per_sample=1)
    starts = hinton_init(jax.random.key(0), model, blocks, (n_chains,))

    def chain(key: jax.Array, start: Any) -> jax.Array:
        return sample_states(key, program, schedule, start, [], [Block(nodes)])[0][0]

    return partial(jax.jit(jax.vmap(chain)), jax.random.split(jax.random.key(1), n_chains), starts)
