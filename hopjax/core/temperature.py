"""What a temperature, or a schedule of them, means for a call."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from hopjax.core.dynamics import NEVER, Outlook
from hopjax.core.inputs.checks import is_concrete, require
from hopjax.core.inputs.schedules import survey

GIVE_A_KEY = "Pass key=jax.random.key(0)"


def require_noise_for(temperature: Any, steps: int, has_key: bool) -> None:
    """Refuse heat with no key, and a schedule that leaves the range of temperatures."""
    if callable(temperature):
        require(has_key, f"A temperature schedule needs random numbers. {GIVE_A_KEY}.")
        if is_concrete(temperature):
            valid = survey(temperature, np.int32(steps)).lowest >= 0
            require(valid, "The schedule gives a negative or non-finite temperature. Clip it.")
    elif not has_key and is_concrete(temperature):
        cold = np.asarray(temperature) == 0
        require(cold, f"A temperature above zero needs random numbers. {GIVE_A_KEY}.")


def cold_outlook(
    outlook: Outlook, temperature: Any, steps: Int[Array, ""], has_key: bool
) -> Outlook:
    """Nothing is steady until every temperature is zero for good."""
    if callable(temperature):
        steady_from, last, lowest = survey(temperature, steps)
        cold_from, valid = jnp.where(last == 0, steady_from, NEVER), lowest >= 0
    else:
        is_cold = jnp.all(temperature == 0)
        cold_from = jnp.where(is_cold, 0, NEVER)
        valid = jnp.all(temperature >= 0) if has_key else is_cold
    return outlook.delayed(cold_from)._replace(valid=valid)
