"""Running a chunk of trials in lanes: one for each device, or for each core of a lone CPU."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int, UInt32

from hopjax.core import cpu
from hopjax.core.closures import Closure
from hopjax.core.memory import count_bytes

_MOST_BATCHES = 256  # that a lane takes in one chunk
_WIDEST_ON_CPU = 256
_CPU_CACHE = 2**23  # bytes; a wider batch than this runs slower than its trials in turn


class Tasks(NamedTuple):
    """Some trials: the stream of each one's point, its number, and its traced values."""

    streams: UInt32[np.ndarray, "*tasks 2"]
    trials: Int[np.ndarray, "*tasks"]
    values: dict[str, np.ndarray]


class Lanes:
    """Each lane takes batches in turn, and the trials of a batch together under `vmap`."""

    def __init__(self, trial: Closure, key: Array, n_tasks: int, memory: int) -> None:
        self.trial, self.key, devices = trial, key, jax.devices()
        on_cpu = devices[0].platform == "cpu"
        self.mesh = Mesh(np.array(devices), "lanes") if len(devices) > 1 else None
        self.count = cpu.n_cores() if on_cpu and self.mesh is None else len(devices)
        operations = list(trial.operations())
        # As if no buffer were ever reused: an upper bound that needs no compiling.
        each = 1 + count_bytes([value.aval for step in operations for value in step.outvars])
        if on_cpu and self.mesh is None:
            self.count = max(1, min(self.count, memory // each, n_tasks))
        share = memory // self.count if on_cpu else memory  # CPU lanes have one memory between them
        width = min(share // each, -(-n_tasks // self.count))
        if on_cpu:
            # Under vmap a loop waits for its slowest trial, and a branch takes both ways.
            branches = any(step.primitive.name in ("while", "cond") for step in operations)
            width = 1 if branches else min(width, _WIDEST_ON_CPU, _CPU_CACHE // each)
        self.width = max(1, width)
        results = self.width * self.count * (1 + count_bytes(trial.outputs))
        self.depth = max(1, min(_MOST_BATCHES, memory // (4 * results)))

    @property
    def smallest_chunk(self) -> int:
        """The fewest trials that keep every lane full."""
        return self.count * self.width

    @property
    def largest_chunk(self) -> int:
        """The most trials that `run` takes."""
        return self.smallest_chunk * self.depth

    def run(self, tasks: Tasks) -> dict[str, np.ndarray]:
        """The outputs of each trial. Every host must call this, and each gets them all."""
        n_tasks = len(tasks.trials)
        # Neighbouring trials cost about the same, so deal them out in turn.
        dealt = np.arange(self.largest_chunk).clip(max=n_tasks - 1)
        layout = dealt.reshape(self.depth, self.width, self.count).transpose(2, 0, 1)
        tasks_each = -((np.arange(self.count) - n_tasks) // self.count)
        work = (
            jax.tree.map(lambda column: column[layout], tasks),
            np.int32(-(-tasks_each // self.width)),
        )
        if self.mesh is None:
            lanes = [jax.tree.map(lambda a, lane=lane: a[lane], work) for lane in range(self.count)]
            parts = cpu.in_threads(_run_lane, [(self.trial, self.key, *lane) for lane in lanes])
            outputs = jax.tree.map(lambda *arrays: np.stack(arrays), *parts)
        else:
            shared = _spread((self.trial, self.key), self.mesh, PartitionSpec())
            work = _spread(work, self.mesh, PartitionSpec("lanes"))
            outputs = jax.device_get(_run_on_devices(self.mesh, *shared, *work))
        return {
            name: np.moveaxis(array, 0, 2).reshape(self.largest_chunk, *array.shape[3:])[:n_tasks]
            for name, array in outputs.items()
        }


@jax.jit
def _run_lane(trial: Closure, key: Array, tasks: Tasks, n_batches: Any) -> dict[str, Array]:
    """The number of batches is data, so chunks of any size share one compiled program."""

    def one(task: Tasks) -> dict[str, Array]:
        own = key
        for word in (*task.streams, task.trials):
            own = jax.random.fold_in(own, word)
        return trial(own, task.values)

    def batch(index: Array, outputs: dict[str, Array]) -> dict[str, Array]:
        chosen = jax.tree.map(lambda column: column[index], tasks)
        new = lax.map(one, chosen) if tasks.trials.shape[1] == 1 else jax.vmap(one)(chosen)
        return jax.tree.map(lambda array, row: array.at[index].set(row), outputs, new)

    empty = jax.tree.map(lambda o: jnp.zeros(tasks.trials.shape + o.shape, o.dtype), trial.outputs)
    return lax.fori_loop(jnp.int32(0), n_batches, batch, empty)


@partial(jax.jit, static_argnums=0)
def _run_on_devices(mesh: Mesh, trial: Closure, key: Array, *work: Any) -> dict[str, Array]:
    everywhere, by_lane = PartitionSpec(), PartitionSpec("lanes")

    def lane(trial: Closure, key: Array, work: Any) -> dict[str, Array]:
        outputs = _run_lane(trial, key, *jax.tree.map(lambda array: array[0], work))
        return lax.all_gather(outputs, "lanes")

    # The check would refuse any loop in a trial whose carry starts as a constant.
    specs = everywhere, everywhere, by_lane
    sharded = jax.shard_map(lane, mesh=mesh, in_specs=specs, out_specs=everywhere, check_vma=False)
    return sharded(trial, key, work)


def _spread(tree: Any, mesh: Mesh, spec: PartitionSpec) -> Any:
    """Arrays that every host holds, as arrays over all the devices."""

    def place(array: Any) -> Array:
        sharding = NamedSharding(mesh, spec)
        return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])

    return jax.tree.map(place, tree)
