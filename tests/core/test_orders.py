import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from hopjax.core.backend.keys import order_words
from hopjax.core.backend.orders import shuffle_at_once, shuffle_in_turn
from tests.helpers import KEY, orders_of


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 2, 7, 70_001])
def test_both_shuffles_equal_fisher_yates_in_python_integers(n):
    keys = jax.random.split(KEY, 5)
    expected = []
    for key in keys:
        order = []
        for unit, (high, low) in enumerate(order_words(key, n).T.tolist()):
            place = (high << 32 | low) * (unit + 1) >> 64
            order.append(unit)
            order[unit], order[place] = order[place], order[unit]
        expected.append(order)
    for shuffle in (shuffle_at_once, shuffle_in_turn):
        assert_array_equal(
            jax.jit(jax.vmap(shuffle, (0, None)), static_argnums=1)(keys, n), expected
        )


def test_every_order_is_equally_likely_from_sweep_to_sweep():
    _, counts = np.unique(orders_of(KEY, 5, 120_000), axis=0, return_counts=True)
    assert len(counts) == 120
    assert stats.chisquare(counts).pvalue > 1e-4
