"""The dynamics of ±1 units: one at a time, all at once, one layer at a time, and tempered."""

from hopjax.core.updates.alternating import Alternating
from hopjax.core.updates.asynchronous import Asynchronous
from hopjax.core.updates.synchronous import Synchronous
from hopjax.core.updates.tempering import Swaps, Tempering

__all__ = ["Alternating", "Asynchronous", "Swaps", "Synchronous", "Tempering"]
