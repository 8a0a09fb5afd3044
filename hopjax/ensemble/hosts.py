"""Agreement among the hosts of a `jax.distributed` job."""

import hashlib
import pickle
from collections.abc import Callable

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather

from hopjax.core.inputs.checks import require


def on_first_host[Output](function: Callable[[], Output]) -> Output:
    """Call `function` on host 0 alone. Every host gets its result, or raises its error."""
    if jax.process_count() == 1:
        return function()
    message = b""
    if jax.process_index() == 0:
        try:
            message = pickle.dumps((function(), None))
        except Exception as error:  # left to rise here, it would leave the others waiting
            message = pickle.dumps((None, error))
    length = int(broadcast_one_to_all(np.uint32(len(message))))
    received = broadcast_one_to_all(np.frombuffer(message.ljust(length), np.uint8))
    result, failure = pickle.loads(np.asarray(received, np.uint8).tobytes())
    if failure is not None:
        raise failure
    return result


def require_agreement(describe: Callable[[], object]) -> None:
    """Refuse, on every host, a call whose description is not the same on all."""
    if jax.process_count() > 1:
        digest = np.frombuffer(hashlib.sha256(repr(describe()).encode()).digest(), np.uint8)
        require(
            process_allgather(digest) == digest,
            "The hosts were given different sweeps. Give each the same arguments.",
        )
