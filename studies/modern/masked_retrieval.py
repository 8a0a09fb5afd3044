"""MNIST digits are stored, and their lower halves are hidden; the quick size tries 500 of them.
One update has retrieved a digit if every pixel is then within 0.1 of it. β is 10; for the
cosine 5,000, and for the Epanechnikov kernel 2. The last memory takes the hidden pixels for
zeros, and the others score only the known ones."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, explore, judge

KNOWN = np.arange(784) < 392
MEMORIES = {
    "distance": {"score": "distance"},
    "manhattan": {"score": "manhattan"},
    "cosine": {"score": "cosine", "beta": 5000},
    "dot": {},
    "distance, sparsemax": {"score": "distance", "separation": "sparsemax"},
    "distance, top 5": {"score": "distance", "separation": hj.modern.TopK(5)},
    "distance, Epanechnikov": {"score": "distance", "separation": "epanechnikov", "beta": 2},
    "cosine, power 20": {"score": "cosine", "separation": hj.modern.Polynomial(20)},
}
BLIND = "distance, all pixels"


def run(key: jax.Array, full: bool) -> xr.Dataset:
    counts, (pictures, _) = [10, 100, 1000, 5000], digits.mnist()
    pictures, rates = np.asarray(jax.random.permutation(key, pictures)), []
    for count in counts:
        stored = pictures[:count]
        targets = stored[: None if full else 500]
        cues = np.where(KNOWN, targets, 0)
        memories = [
            hj.modern.Memory(stored, **{"beta": 10} | options) for options in MEMORIES.values()
        ]
        ends = [memory.retrieve(cues, known=KNOWN) for memory in memories]
        ends.append(np.where(KNOWN, cues, memories[0].retrieve(cues)))
        rates.append((np.abs(np.array(ends) - targets).max(-1) < 0.1).mean(-1))
    shown = np.array([targets, cues, ends[0], ends[3], ends[-1]])[:, :6]
    return xr.Dataset(
        {
            "retrieved": (("n_stored", "memory"), rates),
            "pictures": (("stage", "example", "pixel"), shown),
        },
        {
            "n_stored": counts,
            "memory": [*MEMORIES, BLIND],
            "stage": ["stored", "cue", "distance", "dot", "all pixels"],
        },
    )


def claims(result: xr.Dataset) -> list[Claim]:
    rates = result.retrieved.sel(n_stored=5000)
    others = (f"{rate.memory.item()}: {rate:.3f}" for rate in rates[1:])
    return [
        judge(
            "Half of its pixels retrieve a digit from 5,000, by distance",
            "our target: 99%",
            f"{rates[0]:.4f}",
            rates[0] >= 0.99,
        ),
        explore("Other scores and separations", "; ".join(others)),
    ]
