"""Messages, noise and attacks."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

import hopjax as hj
from hopjax.cycles import messages
from tests.helpers import KEY
from tests.reference import all_states, spins

cycles = hj.cycles
LENGTHS = (2, 3, 4, 12, 30, 64, 200)
NETWORK = cycles.dense(LENGTHS, 41)


@given(message=st.binary(max_size=32) | st.text(max_size=8), t=st.integers(0, 10**20))
def test_any_message_is_aperiodic_and_reads_back_in_any_phase(message, t):
    state = cycles.write(NETWORK, message)
    assert cycles.period(NETWORK, cycles.decode(NETWORK, state)) == np.lcm.reduce(LENGTHS)
    noisy = hj.patterns.flip(KEY, cycles.advance(NETWORK, state, t), 0.1)
    assert cycles.read(NETWORK, noisy) == message


@pytest.mark.parametrize("length", range(2, 12))
def test_every_digit_of_a_ring_has_its_own_aperiodic_necklace(length):
    words = [messages._spell(length, digit) for digit in range(messages._fillings(length)[-1])]
    turned = {w[i:] + w[:i]: digit for digit, w in enumerate(words) for i in range(length)}
    assert len(turned) == length * len(words)
    for word in map(bytes, (all_states(length) > 0).tolist()):
        if word in turned:
            assert messages._digit(word) == turned[word]
        else:
            with pytest.raises(ValueError, match="no message"):
                messages._digit(word)


def test_the_capacity_is_met_and_near_the_number_of_cycles():
    capacity = cycles.message_capacity(NETWORK)
    assert cycles.read(NETWORK, cycles.write(NETWORK, b"\xff" * capacity)) == b"\xff" * capacity
    assert capacity > 0.8 * cycles.count_attractors(LENGTHS, True).bit_length() / 8
    with pytest.raises(ValueError, match="at most"):
        cycles.write(NETWORK, bytes(capacity + 1))


def test_a_message_outlives_steady_noise_but_a_lost_block_is_noticed():
    network = cycles.sparse(KEY, [31, 37], 101, 9)
    state = cycles.write(network, "hop")
    assert (
        cycles.read(network, hj.run(network, state, cycles.Noisy(0.1), steps=500, key=KEY).state)
        == "hop"
    )
    for block in range(68):
        with pytest.raises(ValueError, match="no message"):
            cycles.read(network, np.where(np.arange(68 * 101) // 101 == block, -state, state))


@pytest.mark.parametrize("own_keys", [False, True])
def test_noise_is_fresh_at_every_step_and_for_every_cue(own_keys):
    key, ones = jax.random.split(KEY) if own_keys else KEY, np.ones((2, NETWORK.n_units))
    noisy = hj.run(NETWORK, ones, cycles.Noisy(0.1), steps=2, key=key, observe=lambda s: s < 0)
    flips = np.asarray(noisy.trace)
    for events, chance in [(flips, 0.1), (flips[0] & flips[1], 0.01), (flips.all(1), 0.01)]:
        assert stats.binomtest(int(events.sum()), events.size, chance).pvalue > 1e-4


def test_block_distance_is_that_of_the_worst_block():
    network = cycles.dense([3], 4)
    assert cycles.block_distance(network, spins("+++---++++++"), spins("+-+")) == 2
    assert cycles.decode(network, spins("+++---++----")).tolist() == [1, 1, -1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["random", "aimed"])
def test_attacks_add_their_edges_to_their_units_alone(kind):
    rings = cycles.sparse(KEY, [3, 4], 9, 3)
    network = cycles.attack(KEY, rings, 2, kind, n_edges=5)
    weights, attacked = np.asarray(network.matrix()), np.asarray(network.attacked)
    added = weights - np.asarray(rings.matrix())
    assert (attacked.reshape(7, 9).sum(1) == 2).all()
    assert_array_equal(added.any(1), attacked)
    assert kind == "random" or (
        (added.sum(1) == -5 * attacked).all() and not added[:, attacked].any()
    )
    states = hj.patterns.random(KEY, 9, 63)
    assert_array_equal(
        hj.run(network, states, steps=1).state > 0, np.asarray(states) @ weights.T >= 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("count", [0, 4, 5])
def test_dense_rings_withstand_any_minority_and_no_more(count):
    rings, word = cycles.dense([3, 4], 9), spins("++-+---")
    state, aimed = cycles.encode(rings, word), cycles.attack(KEY, rings, count, "aimed")
    worst = cycles.ForcedWrong(word, cycles.attacked_units(KEY, rings, count))
    for network, dynamics in [(aimed, None), (rings, worst)]:
        distances = cycles.distance_over_time(network, state, word, dynamics, steps=2)
        assert distances.tolist()[:2] == [0, count]
        assert cycles.is_weak_cycle(network, state, word, count, dynamics, steps=9) == (count < 5)
    assert cycles.is_weak_cycle(aimed, state, word, 3, steps=9) == (count == 0)
