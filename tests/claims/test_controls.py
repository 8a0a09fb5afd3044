"""Every verdict can fail. `results/` holds what each study measured; a control spoils that in the
way that one claim rules out."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import hopjax as hj
from studies import NAMES, module


def changed(name, function):
    return lambda result: result.assign({name: function(result[name])})


def everywhere(name, value):
    return changed(name, lambda values: values.copy(data=np.full_like(values, value)))


def once(name, value):
    """A single exception."""

    def spoil(values):
        values = values.copy()
        values[(-1,) * values.ndim] = value
        return values

    return changed(name, spoil)


def at(name, value, **place):
    def spoil(values):
        values = values.copy()
        values.loc[place] = value
        return values

    return changed(name, spoil)


def scaled(name, factor):
    return changed(name, lambda values: factor * values)


def flat(name, dim, index=0):
    """`dim` makes no difference."""
    return changed(
        name, lambda values: values.copy(data=values.isel({dim: [index] * values.sizes[dim]}))
    )


def backwards(name, dim):
    return changed(name, lambda values: values.copy(data=values.isel({dim: slice(None, None, -1)})))


def relabelled(dim, factor):
    """Everything happens at another value of a parameter."""
    return lambda result: result.assign_coords({dim: factor * result[dim]})


def control_agrees(result):
    is_control = result.hopfield.isin(module("attention").CONTROLS)
    return result.assign(as_expected=result.as_expected & ~is_control)


def attention_differs(result):
    is_control = result.hopfield.isin(module("attention").CONTROLS)
    return result.assign(as_expected=result.as_expected & is_control)


def one_narrow_peak(result):
    """A replica-symmetric glass."""
    return result.assign(probability=result.probability.where(abs(result.q) > 0.6, 0))


def times_root_n(name):
    return changed(name, lambda values: values * values.n**0.5)


def over_log_n(name):
    return changed(name, lambda values: values / np.log(values.n))


# For each study, a control for each verdict in order.
CONTROLS = {
    "four_units": [everywhere("energy", 0), flat("reached", "order")],
    "energy_descent": [
        once("drop_is_field", False),
        once("symmetric_ends", False),
        once("period", 3),
    ],
    "basins": [flat("radius", "load"), scaled("completed", 0.9)],
    "capacity": [
        flat("retrieved", "n_units"),
        scaled("overlap", 0.99),
        flat("retrieved", "n_units"),
        flat("retrieved", "n_units", -1),
    ],
    "overlap_histogram": [everywhere("final_overlaps", 0.7)],
    "overlap_in_time": [scaled("overlap", 0.98)],
    "correlated_patterns": [
        flat("restored", "correlation"),
        at("restored", 0, memory="projection"),
    ],
    "errors_1982": [everywhere("errors", 0), everywhere("errors", 5)],
    "rules_compared": [flat("recalled", "rule")],
    "spurious_states": [
        once("mirrored", False),
        everywhere("mixture_stable", 0),
        flat("minima", "n_patterns"),
    ],
    "local_minima": [flat("minima", "n_units"), changed("minima", np.square)],
    "unlearning": [flat("spurious", "amount"), flat("recalled", "amount")],
    "sparse_coding": [relabelled("load", 0.5)],
    "strong_dilution": [relabelled("load", 0.8)],
    "learning_from_examples": [
        flat("overlap", "n_examples"),
        flat("feature_overlap", "n_patterns"),
    ],
    "bidirectional": [scaled("exact", 0.5), scaled("projected", 0.9), relabelled("load", 0.7)],
    "denoiser": [everywhere("course", 1)],
    "phase_diagram": [scaled("overlap", 0.9), everywhere("overlap", 1)],
    "phase_lines": [everywhere("retrieved", 1), relabelled("ratio", 1.2)],
    "replica_overlaps": [relabelled("q", 1.2), backwards("probability", "q"), one_narrow_peak],
    "binder_crossing": [
        changed("m4", lambda m4: m4 * (1 + 0.03 * (m4.length == 24))),
        scaled("m4", 1.05),
    ],
    "melting": [everywhere("survived", 1)],
    "boltzmann": [
        everywhere("sampled", 1 / 256),
        everywhere("parity", 0.5),
        scaled("likelihood", 2),
    ],
    "pretraining": [flat("accuracy", "start")],
    "two_graded_units": [backwards("energy", "time"), changed("outputs", np.sign)],
    "high_gain": [backwards("binary_stable", "gain")],
    "ten_cities": [
        at("valid", True, network="hopfield-tank"),
        at("length", 4.8, network="hopfield-tank"),
        at("valid", False, network="talavan-yanez", trial=0),
        at("length", 2.8, network="chaotic"),
        at("length", 2.8, network="annealed"),
    ],
    "tour_constants": [],
    "tsplib": [
        at("gap", 5, solver="annealed"),
        at("gap", 2, solver="annealed, polished"),
        at("gap", 0, solver="annealed"),
    ],
    "gset": [scaled("share", 0.99)],
    "dense_capacity": [flat("capacity", "size")] * 5,
    "softmax_exponent": [flat("held", "width")] * 2,
    "beta_regimes": [backwards("kind", "beta"), everywhere("rise", 1e-3)],
    "masked_digits": [at("restored", 0.5, model="modern")],
    "masked_retrieval": [scaled("retrieved", 0.98)],
    "xor": [everywhere("solved", True), everywhere("solved", False)],
    "prototypes": [flat("likeness", "power")],
    "energy_transformer": [everywhere("error", 0.5), backwards("energy", "step")],
    "pooling": [everywhere("accuracy", 0.9)],
    "attention": [attention_differs, control_agrees, scaled("bound", 0)],
    "transformer": [once("difference", 1e-2)],
    "ring_recovery": [once("walked", 0)],
    "ring_growth": [over_log_n("log_count"), over_log_n("log_period"), once("recovered", False)],
    "ring_noise": [everywhere("recovered", True), flat("recovered", "d"), everywhere("wrong", 0.3)],
    "ring_costs": [times_root_n("least_block"), at("log_period", 1, wiring="h = 3")],
    "ring_convergence": [
        at("aligned", False, wiring="dense", trial=0),
        changed("steps", lambda steps: steps * 0 + steps.d),
    ],
    "even_blocks": [everywhere("steps", 100), at("aligned", False, rule="h = 3")],
    "ring_adversary": [scaled("distance", 100)],
    "attack_scaling": [everywhere("tolerated", 0)],
    "cycle_families": [
        flat("period", "n"),
        everywhere("cycles", 4),
        at("period", 2, family="single orbit"),
    ],
    "random_cycles": [flat("log_period", "n_units"), flat("log_period", "symmetry")],
    "sequence_capacity": [flat("hebbian", "load"), flat("polynomial", "power")],
    "gait": [everywhere("kept", False)],
    "gait_switch": [flat("switched", "strength")],
    "asynchronous_rings": [],
    "learning_rings": [],
}


def measured(name):
    if name != "transformer":
        return hj.ensemble.load(Path(__file__).parent / "results" / f"{name}.nc")
    # Its study needs a pretrained model, so these numbers are made up.
    values = {"difference": 1e-6, "control": 0.1, "one_step": 10}
    arrays = {key: (("layer", "head"), [[value]]) for key, value in values.items()}
    return xr.Dataset(arrays, attrs={"model": "none", "tokens": 80})


def verdicts(name, result):
    rows = module(name).claims(result)
    return [row.verdict for row in rows if row.verdict != "our own exploration"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_verdict_fails_on_its_control(name):
    result = measured(name)
    assert len(verdicts(name, result)) == len(CONTROLS[name])
    for index, spoil in enumerate(CONTROLS[name]):
        assert verdicts(name, spoil(result))[index] == "not reproduced", index
