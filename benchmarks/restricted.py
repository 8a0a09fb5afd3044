"""Training a restricted Boltzmann machine, against scikit-learn's BernoulliRBM in float32."""

from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call
from studies import digits

EPOCHS = 10


def measure(zoom: int, n_hidden: int, batch_size: int, seed: int, peers: bool) -> Row:
    """One row of the table. Larger pictures are the digits enlarged."""
    from scipy import ndimage
    from sklearn.neural_network import BernoulliRBM

    grey = ndimage.zoom(digits.load()[0].reshape(-1, 8, 8), (1, zoom, zoom), order=1)
    bits = (grey > 7).reshape(len(grey), -1)
    boltzmann, key = hj.classic.boltzmann, jax.random.key(seed)

    def ours() -> hj.Network:
        start = boltzmann.RestrictedMachine.random(key, bits.shape[1], n_hidden)
        return boltzmann.train(start, bits, key=key, epochs=EPOCHS, batch_size=batch_size).machine

    def theirs(rate: float = 0.1) -> BernoulliRBM:
        settings = {"batch_size": batch_size, "n_iter": EPOCHS, "random_state": seed}
        return BernoulliRBM(n_hidden, learning_rate=rate, **settings).fit(bits.astype(np.float32))

    def as_spins(model: BernoulliRBM) -> hj.Network:
        weights = model.components_.T / 4
        biases = (
            model.intercept_visible_ / 2 + weights.sum(1),
            model.intercept_hidden_ / 2 + weights.sum(0),
        )
        return boltzmann.RestrictedMachine(weights, np.concatenate(biases))

    def score(machine: hj.Network) -> float:
        return -float(boltzmann.pseudo_log_likelihood(machine, bits[::5]).mean())

    machine, costs = first_call(ours)
    best = min(score(as_spins(theirs(rate))) for rate in (0.01, 0.03, 0.1))
    plain, rival = best_times(ours, theirs, rounds=3)
    times = {"hopjax ms": 1e3 * plain, "rival ms": 1e3 * rival, "× rival": rival / plain}
    return times | {"our loss": score(machine), "rival's loss": best} | costs


CASES = {
    f"{64 * zoom**2} × {n_hidden}, batches of {size}": partial(measure, zoom, n_hidden, size)
    for zoom, n_hidden, size in [(1, 64, 10), (1, 100, 64), (3, 256, 10), (3, 256, 100)]
}
