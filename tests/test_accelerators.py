"""Every entry point suits GPUs and TPUs: it lowers, compiles, and seldom waits for the host."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.experimental import topologies
from jax.extend.core import jaxprs_in_params
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.core.backend.arithmetic import signs_times
from hopjax.core.backend.segments import sum_in_fixed_point
from tests.entry_points import ENTRY_POINTS, PATTERNS
from tests.helpers import KEY, assert_same
from tests.models import CUES, SPIN_NETWORKS, W, own_keys
from tests.reference import random_spins
from tests.round_trips import round_trips


def jitted(name):
    return jax.jit(lambda x, key: jax.tree.leaves(ENTRY_POINTS[name](x, key)))


def on_an_accelerator(jaxpr, depth=0):
    """Each operation of that branch, with the number of loops around it."""
    for operation in jaxpr.eqns:
        inner = list(jaxprs_in_params(operation.params))
        if operation.params.get("branches_platforms"):
            inner = inner[-1:]
        else:
            yield operation, depth
        for program in inner:
            is_loop = operation.primitive.name in ("while", "scan")
            yield from on_an_accelerator(program, depth + is_loop)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_it_lowers_with_full_precision_products_and_no_branch_in_an_inner_loop(name):
    function = jitted(name)
    program = jax.export.export(function, platforms=["cuda", "tpu"])(PATTERNS, KEY).mlir_module()
    products = re.findall(r"stablehlo\.dot_general.*", program)
    assert products
    for product in products:
        assert "precision = [HIGHEST, HIGHEST]" in product
        assert not re.search(r"x(i8|i16|bf16|f16)>", product)
    assert "xla_cpu_small_call" not in program
    assert not re.search(r"custom_call @\w*callback", program)
    for operation, depth in on_an_accelerator(function.trace(PATTERNS, KEY).jaxpr.jaxpr):
        if operation.primitive.name == "cond" and depth > 1:
            assert "optax" in str(operation.source_info.traceback)  # its line search


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["graded", "tours", "ising", "modern", "dense", "layers", "rules", "two layers"]
)
def test_it_traces_in_64_bit_mode_and_on_each_of_several_devices(name):
    def calls(x, key):
        return [leaf[None] for leaf in jax.tree.leaves(ENTRY_POINTS[name](x, key[0]))]

    split, mesh = jax.P("devices"), jax.sharding.Mesh(jax.devices()[:1], "devices")
    with jax.enable_x64():
        check = name not in ("graded", "rules")  # loops in diffrax and optax do not pass it
        sharded = jax.shard_map(calls, mesh=mesh, in_specs=split, out_specs=split, check_vma=check)
        assert jax.eval_shape(sharded, PATTERNS, KEY[None])


@pytest.mark.gpu_compiler
@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_it_compiles_for_an_h100(name):
    """XLA's GPU compiler needs only a description of the card."""
    card = Path(__file__).with_name("h100.txtpb").read_text()
    topology = topologies.get_topology_desc("h100", "cuda", target_config=card, topology="1x1x1")
    place = jax.sharding.SingleDeviceSharding(topology.devices[0])
    shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=place) for a in (PATTERNS, KEY)]
    assert "fusion" in jitted(name).lower(*shapes).compile().as_text()


def on_the_cpu(function, *arguments):
    cpu = jax.devices("cpu")[0]
    with jax.default_device(cpu):
        return jax.device_get(function(*jax.device_put(arguments, cpu)))


QUICK = "dense memory", "overlap", "sum"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in SPIN_NETWORKS]
)
def test_an_accelerator_sweeps_as_a_cpu_does(name):
    def calls(network, key, keys):
        dynamics = hj.Asynchronous(clamped=np.eye(*CUES.shape, dtype=bool))
        return [hj.recall(network, CUES, dynamics, key=one, max_steps=5) for one in (key, keys)]

    arguments = SPIN_NETWORKS[name](), KEY, own_keys(len(CUES))
    assert_same(jax.device_get(round_trips(calls, *arguments)[1]), on_the_cpu(calls, *arguments))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "n_patterns", "n_units", "n_cues", "noise", "budget"),
    [
        (hj.modern.DenseMemory, 200, 500, 200, 0.1, 100),
        (hj.classic.hebbian, 287, 2048, 256, 0, 1500),
        (lambda x: hj.OverlapNetwork(x, lambda m: m**3), 61, 1201, 37, 0.2, 200),
        (lambda x: hj.DenseNetwork(1000 * x.T.astype(int) @ x), 61, 1201, 37, 0.2, 100),
    ],
    ids=["dense memory", "capacity", "overlap", "large integers"],
)
def test_recall_seldom_waits_for_the_host(rule, n_patterns, n_units, n_cues, noise, budget):
    rng = np.random.default_rng(0)
    patterns = random_spins(rng, n_patterns, n_units)
    cues = np.where(rng.random((n_cues, n_units)) < noise, -1, 1) * patterns[:n_cues]

    def recall(network, cues, key):
        return hj.recall(network, cues, key=key)

    count, result = round_trips(recall, rule(patterns), cues, KEY)
    assert 0 < count <= budget
    assert_same(jax.device_get(result), on_the_cpu(recall, rule(patterns), cues, KEY))


@pytest.mark.parametrize("score", ["dot", "distance"])
def test_retrieval_takes_large_tiles_on_an_accelerator(score):
    def retrieve(patterns, queries):
        return hj.modern.Memory(patterns, 1, score=score).retrieve(queries)

    shapes = [jax.ShapeDtypeStruct((rows, 64), np.float32) for rows in (10**6, 1024)]
    operations = on_an_accelerator(jax.make_jaxpr(retrieve)(*shapes).jaxpr)
    lengths = [op.params["length"] for op, _ in operations if op.primitive.name == "scan"]
    assert 0 < max(lengths) <= 64

    patterns = np.random.default_rng(0).normal(size=(3001, 8)).astype(np.float32)
    found = round_trips(retrieve, patterns, patterns[:401])[1]
    assert_allclose(found, on_the_cpu(retrieve, patterns, patterns[:401]), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32])
@pytest.mark.parametrize("length", [1, 512, 513, 3001])
def test_products_with_signs_are_exact(dtype, length):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    signs = np.vstack([np.ones(length), rng.integers(-1, 2, (2, length))]).astype(np.int8)
    weights = rng.integers(limits.min, limits.max, (length, 3), dtype, endpoint=True)
    weights[:, :2] = limits.min, limits.max
    exact = signs.astype(np.int64) @ weights.astype(np.int64)
    assert_array_equal(signs_times(signs, weights), exact.astype(np.int32))


def test_sparse_float_sums_do_not_depend_on_their_order():
    rng = np.random.default_rng(0)
    segments = np.minimum(rng.geometric(0.3, 100_000), 30).astype(np.int32)  # none is 0
    terms = (rng.normal(size=(100_000, 2)) * 10.0 ** (2 * segments[:, None] - 30)).astype("f4")
    sums, shuffled = sum_in_fixed_point(terms, segments, 31), rng.permutation(len(terms))
    assert_array_equal(sum_in_fixed_point(terms[shuffled], segments[shuffled], 31), sums)
    exact = [terms[segments == segment].sum(0, float) for segment in range(31)]
    assert_allclose(sums, exact, rtol=1e-6)

    few, pairs = np.float32([0.5, -0.25, -0.25, 1, np.inf]), np.int32([0, 0, 0, 1, 1])
    assert_array_equal(sum_in_fixed_point(few, pairs, 2), [0, np.nan])
    slopes = jax.grad(lambda terms: sum_in_fixed_point(terms, pairs, 2)[0])(few)
    assert_array_equal(slopes, [1, 1, 1, 0, 0])


def test_no_floats_are_scattered_on_an_accelerator():
    def calls(network, key):
        graded = hj.continuous.GradedNetwork(network)
        return hj.recall(network, CUES, key=key), graded.fields(CUES / 4)

    program = jax.make_jaxpr(calls)(hj.SparseNetwork.from_matrix(W / 10), KEY).jaxpr
    scatters = [op for op, _ in on_an_accelerator(program) if op.primitive.name == "scatter-add"]
    assert {scatter.outvars[0].aval.dtype.kind for scatter in scatters} == {"i"}
