"""Ctrl-C stops calls that would otherwise run for hours, and a terminal shows their progress."""

import io
import signal
import subprocess
import sys

import numpy as np
import pytest

import hopjax as hj
from hopjax.core.running import short, slices, watch
from tests.helpers import KEY, assert_same

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")

SCRIPT = """
import os, signal, threading, jax, numpy as np, hopjax as hj
import tqdm
from hopjax.core.running import watch

class Interrupting(tqdm.tqdm):
    def __init__(self, **options):
        super().__init__(**options)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
watch._QUIET_SECONDS, tqdm.tqdm = 0.5, Interrupting  # once it is well under way
key, endless = jax.random.key(0), 10**9
x, weights = hj.patterns.random(key, 100, 400), np.ones((50, 50)) - np.eye(50)
hebb, warm = hj.classic.hebbian(x), hj.Asynchronous(temperature=1.0)
calls = [
    lambda: hj.recall(hebb, x, warm, key=key, max_steps=endless),
    lambda: hj.run(hebb, x, warm, key=key, steps=endless, observe=lambda s: s, average=True),
    lambda: hj.tsp.solve(hj.tsp.ten_cities(), key=key, steps=endless),
    lambda: hj.ising.max_cut(weights, key=key, steps=10**7, restarts=2000),
]
for call in calls:
    try:
        print(type(call()).__name__)
    except KeyboardInterrupt:
        print("stopped")
"""


@pytest.mark.slow
def test_endless_calls_stop_and_solvers_give_their_best_so_far():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, timeout=600)
    assert done.stdout.split() == [b"stopped"] * 2 + [b"Solution"] * 2, done.stderr


@pytest.mark.slow
def test_a_command_ends_cleanly_while_it_compiles(tmp_path):
    command = [sys.executable, "-m", "hopjax", "capacity", "--networks", "100000"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "preexec_fn": _hear_ctrl_c}
    with subprocess.Popen(command, **options) as process:
        process.stderr.read(1)  # the progress bar, which is drawn just before compiling
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate(timeout=120)
    assert process.returncode == 130 and b"Traceback" not in messages
    assert not list(tmp_path.iterdir())


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits SIG_IGN


@pytest.mark.parametrize("is_terminal", [True, False])
def test_slices_change_no_result_and_only_a_terminal_gets_a_bar(is_terminal, monkeypatch):
    network = hj.DenseNetwork(np.random.default_rng(0).integers(-3, 4, (12, 12)))
    cues = hj.patterns.random(KEY, 30, 12)
    whole, screen = hj.recall(network, cues, hj.Synchronous()), io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(short, "OPERATIONS_A_SECOND", 0)
    monkeypatch.setattr(slices, "_SLICE_SECONDS", 0)
    monkeypatch.setattr(watch, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", screen)
    assert_same(hj.recall(network, cues, hj.Synchronous()), whole)
    assert ("/1000" in screen.getvalue()) == is_terminal
