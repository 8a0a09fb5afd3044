"""The dynamics of ±1 units: one at a time, all at once, by layers, tempered, and by rank."""

from hopjax.core.updates.alternating import Alternating
from hopjax.core.updates.asynchronous import Asynchronous
from hopjax.core.updates.k_winners import KWinners
from hopjax.core.updates.synchronous import Synchronous
from hopjax.core.updates.tempering import Swaps, Tempering

__all__ = ["Alternating", "Asynchronous", "KWinners", "Swaps", "Synchronous", "Tempering"]
