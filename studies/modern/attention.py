"""`hj.modern.check_attention` with its defaults. Then 64 random patterns of norm 8 in 64
dimensions, each queried once with a little noise, over a range of β."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

CONTROLS = ["twice beta", "two steps"]


def run(key: jax.Array, full: bool) -> xr.Dataset:
    check_key, pattern_key, noise_key = jax.random.split(key, 3)
    cases = hj.modern.check_attention(check_key, heads=(1, 4) if full else (2,))
    x = jax.random.normal(pattern_key, (64, 64))
    x *= 8 / jnp.linalg.norm(x, axis=1, keepdims=True)
    queries, betas = x + 0.02 * jax.random.normal(noise_key, x.shape), np.linspace(0.05, 0.3, 11)
    memories = [hj.modern.Memory(x, beta) for beta in betas]
    columns = {
        name: ("case", [getattr(c, name) for c in cases])
        for name in (*cases[0]._fields, "as_expected")
    }
    errors = [jnp.linalg.norm(memory.retrieve(queries) - x, axis=1) for memory in memories]
    bounds = [hj.modern.error_bound(memory, queries) for memory in memories]
    dims = "beta", "pattern"
    return xr.Dataset(
        columns | {"error": (dims, np.array(errors)), "bound": (dims, np.array(bounds))},
        {"beta": betas},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    gaps, control = np.maximum(result.outputs, result.gradients), result.hopfield.isin(CONTROLS)
    single = gaps[~control & (result["dtype"] == "float32")].max()
    double = gaps[~control & (result.tolerance < 1e-9)].max()
    return [
        judge(
            "One update is attention, in outputs and gradients",
            "exactly (here: 1e-5 in float32, 1e-12 in float64)",
            f"{single:.1e} and {double:.1e}",
            result.as_expected[~control].all(),
        ),
        judge(
            "Twice the β, or two steps, is not",
            "must differ",
            f"by at least {result.outputs[control].min():.2f}",
            result.as_expected[control].all(),
        ),
        judge(
            "A well-separated pattern is retrieved in one step, within the bound",
            "always",
            f"the error is at most {(result.error / result.bound).max():.3f} of the bound",
            (result.error <= result.bound).all(),
        ),
    ]
