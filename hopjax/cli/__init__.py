"""The `hopjax` command: thin subcommands over the public API."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from hopjax import __version__
from hopjax.cli import attention, capacity, cycles, maxcut, qubo, recall, tsp
from hopjax.cli.cache import keep_compiled_programs
from hopjax.core.running.deadline import interrupt_solvers
from hopjax.files.atomic import discard_drafts

COMMANDS = recall, capacity, tsp, maxcut, qubo, attention, cycles
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="hopjax", description="Hopfield networks in JAX.")
    parser.add_argument("--version", action="version", version=f"hopjax {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    keep_compiled_programs()
    try:
        return _until_interrupted(options)
    except (MemoryError, OSError, TypeError, ValueError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}."
            cause += " Check the path." * isinstance(error, FileNotFoundError)
        print(f"hopjax: error: {cause}", file=sys.stderr)
        return 1


def _until_interrupted(options: argparse.Namespace) -> int:
    """Only the main thread hears Ctrl-C, and not while it compiles. So the work gets another."""
    work, status = ThreadPoolExecutor(1).submit(options.run, options), 0
    while not work.done():
        try:
            wait([work], timeout=0.2)  # an endless wait is deaf on Windows
        except KeyboardInterrupt:
            status, has_answer = _INTERRUPTED, interrupt_solvers()
            sys.stdout.flush()
            advice = "; finishing the best answer so far. Ctrl-C again quits" * has_answer
            print(f"\nhopjax: interrupted{advice}", file=sys.stderr, flush=True)
            if not has_answer:
                discard_drafts()
                os._exit(status)  # an ordinary exit would wait for compiled code, or crash in it
    work.result()
    return status
