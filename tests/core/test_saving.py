import json
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import hopjax as hj
from tests import reference
from tests.helpers import KEY
from tests.reference import spins

PATTERNS = spins("+-+-", "++--")
RELEASED = Path(__file__).parent.parent / "saved"


@hj.register("test ring")
class Ring(hj.Network):
    gains: tuple
    label: str = eqx.field(static=True)
    shape: tuple = eqx.field(static=True)
    n_units = 4

    def fields(self, states):
        return self.gains[0] * jnp.roll(states, 1, -1)


def hebbian():
    return hj.classic.hebbian(PATTERNS, scale=0.5, count=1, bias=[1, 2, 3, 4])


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        hebbian,
        lambda: hj.classic.projection(PATTERNS),
        lambda: hj.DenseNetwork(np.int8([[0, 1], [-1, 0]]), [0.5, 1], 0.25),
        lambda: hj.SparseNetwork([0, 2], [1, 0], [0.5, 2], 3),
        lambda: hj.cycles.dense([2, 3], 5),
        lambda: hj.cycles.attack(KEY, hj.cycles.sparse(KEY, [2, 3], 5, 3), 1),
        lambda: hj.cycles.single_orbit(4),
        lambda: hj.cycles.sequence(PATTERNS),
        lambda: hj.cycles.sequence(PATTERNS, 2),
        lambda: jax.vmap(hj.classic.hebbian)(PATTERNS),
        lambda: Ring((jnp.float32(2), None), "mine", (2, 2)),
    ],
)
def test_a_network_comes_back_as_it_was(build, tmp_path):
    hj.save(tmp_path / "network", build())
    assert eqx.tree_equal(hj.load(tmp_path / "network"), build(), typematch=True)
    assert [path.name for path in tmp_path.iterdir()] == ["network"]


@pytest.mark.parametrize("name", ["dense", "hebbian", "projection", "sparse"])
def test_files_of_format_version_one_open(name):
    network = hj.load(RELEASED / f"{name}-1.npz")
    assert_allclose(network.matrix(), reference.hebb(PATTERNS) / 4, atol=1e-6)
    assert hj.recall(network, PATTERNS, hj.Synchronous()).steps.tolist() == [0, 0]


@pytest.mark.parametrize(
    "name", ["dense-rings", "attacked-rings", "orbit", "sequence", "polynomial"]
)
def test_cycle_networks_of_format_version_one_open(name):
    after = hj.run(hj.load(RELEASED / f"{name}-1.npz"), spins("++--"), steps=1).state
    expected = {"orbit": "+---", "sequence": "+-+-", "polynomial": "+-+-"}.get(name, "--++")
    assert after.tolist() == spins(expected).tolist()


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    path, network = tmp_path / "network.npz", hebbian()
    hj.save(path, network)
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            path.write_bytes(damaged)
            try:
                assert eqx.tree_equal(hj.load(path), network)
            except ValueError as error:
                assert "damaged" in str(error)
                refused += 1
    assert refused > len(whole) / 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer hopjax.*Upgrade"),
        ({"format": "other"}, "not a hopjax network"),
        ({"network": {"class": "stranger", "fields": {}}}, "'stranger'.*Import the module"),
    ],
)
def test_a_header_that_cannot_be_honoured_says_why(change, message, tmp_path):
    arrays = dict(np.load(RELEASED / "hebbian-1.npz"))
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | change)
    np.savez(tmp_path / "changed.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        hj.load(tmp_path / "changed.npz")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    hj.save(tmp_path / "network", hebbian())

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        hj.save(tmp_path / "network", hj.DenseNetwork([[1]]))
    with pytest.raises(TypeError, match=r"Cannot save network\.gains\.0, a builtin"):
        hj.save(tmp_path / "network", Ring((print,), "", ()))
    assert eqx.tree_equal(hj.load(tmp_path / "network"), hebbian())
    assert len(list(tmp_path.iterdir())) == 1


def test_64_bit_weights_are_not_rounded_in_silence(tmp_path):
    with jax.enable_x64():
        hj.save(tmp_path / "network", hj.DenseNetwork([[0.1]]))
        assert hj.load(tmp_path / "network").weights.item() == 0.1
    with pytest.raises(ValueError, match="jax_enable_x64"):
        hj.load(tmp_path / "network")
