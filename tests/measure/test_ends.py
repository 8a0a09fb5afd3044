import itertools

import jax
import numpy as np
import pytest

import hopjax as hj
from hopjax.measure import End, classify, end_shares, exact_end_shares
from tests.helpers import KEY


def test_each_kind_of_state_is_named_with_its_parts():
    x = np.asarray(hj.patterns.random(KEY, 12, 600), int)
    recipes = np.zeros((6, 12), int)
    recipes[0, 3], recipes[1, 0], recipes[2, 11] = 1, -1, -1
    recipes[3, [1, 4, 9]], recipes[4, 2:7], recipes[5, 5:] = [1, -1, 1], [-1, -1, 1, -1, 1], 1
    states = np.vstack([np.sign(recipes @ x), np.ones(600)])
    states[[2, 4], :9] *= -1
    ends = classify(states, x)
    kinds = [End.STORED, End.NEGATED, End.NEAR, *[End.MIXTURE] * 3, End.UNRELATED]
    assert ends.kind.tolist() == kinds
    np.testing.assert_array_equal(ends.parts, np.vstack([recipes, np.zeros(12)]))
    np.testing.assert_allclose(ends.overlap[:6], [1, 1, 0.97, 1, 0.97, 1])
    assert classify([x[0], -x[0]], [-x[0], x[0]]).kind.tolist() == [End.STORED] * 2


@pytest.mark.slow
def test_exact_shares_equal_a_loop_and_lie_within_the_sampled_intervals():
    x = np.asarray(hj.patterns.random(jax.random.key(2), 3, 13), int)
    w, counts = x.T @ x - 3 * np.eye(13), np.zeros(len(End))
    signs = np.array(list(itertools.product([-1, 1], repeat=3)))
    states = np.array(list(itertools.product([-1, 1], repeat=13)))
    for unit in list(range(13)) * 10:
        states[:, unit] = np.where(states @ w[unit] >= 0, 1, -1)
    for state in states:
        groups = {End.STORED: x, End.NEGATED: -x, End.MIXTURE: np.sign(signs @ x)}
        counts[
            next((k for k, rows in groups.items() if (rows == state).all(1).any()), End.UNRELATED)
        ] += 1
    network, exact = hj.classic.hebbian(x), counts / 2**13
    np.testing.assert_allclose(exact_end_shares(network, x), exact)
    keys, in_order = jax.random.split(KEY, 200), hj.Asynchronous("sequential")
    shares = jax.vmap(lambda key: end_shares(network, x, key=key, starts=200, dynamics=in_order))(
        keys
    )
    low, high = np.asarray(shares.low), np.asarray(shares.high)
    assert (((low <= exact + 1e-6) & (exact <= high)).mean(0) > 0.9).all() and (
        high - low
    ).max() < 0.15


@pytest.mark.slow
def test_cycles_are_unsettled():
    network = hj.DenseNetwork([[0, -1], [-1, 0]])
    assert exact_end_shares(network, [[1, -1]], hj.Synchronous()).tolist() == [
        0.25,
        0.25,
        0,
        0,
        0,
        0.5,
    ]
    assert (
        0.4
        < end_shares(network, [[1, -1]], key=KEY, dynamics=hj.Synchronous()).share[End.UNSETTLED]
        < 0.6
    )
