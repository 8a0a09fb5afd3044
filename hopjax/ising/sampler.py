"""hopjax as a dimod sampler. It needs the `dimod` extra."""

import secrets
from typing import Any

import dimod
import jax

from hopjax.ising.solvers import solve

_OPTIONS = "num_reads", "num_sweeps", "seed", "time_limit", "target", "initial_states", "method"


class Sampler(dimod.Sampler):
    """`solve` behind dimod's interface. Samples are low states, and not draws from Boltzmann's law.

    Example::

        hj.ising.Sampler().sample_qubo({(0, 0): -1, (0, 1): 2, (1, 1): -1}, num_reads=10).first
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in _OPTIONS}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        seed: int | None = None,
        time_limit: float | None = None,
        target: float | None = None,
        initial_states: Any = None,
        method: str = "auto",
        **unknown: Any,
    ) -> dimod.SampleSet:
        """One sample for each read. `num_reads` and `num_sweeps` are `solve`'s restarts and steps.

        With no `seed`, each call draws a new one. `info` holds it, and the status.
        """
        self.remove_unknown_kwargs(**unknown)
        if not bqm.num_variables:
            return dimod.SampleSet.from_samples_bqm([{}] * (num_reads or 0), bqm)
        seed, initial = secrets.randbits(31) if seed is None else seed, None
        if initial_states is not None:
            states, labels = dimod.as_samples(initial_states)
            initial = [dict(zip(labels, state, strict=True)) for state in states[:num_reads]]
        best = solve(
            bqm,
            key=jax.random.key(seed),
            method=method,
            restarts=num_reads,
            steps=num_sweeps,
            time_limit=time_limit,
            target=target,
            initial=initial,
        )
        samples = (best.samples.astype("int8"), best.labels)
        info = {"seed": seed, "status": best.status}
        return dimod.SampleSet.from_samples_bqm(samples, bqm, info=info)
