"""Run studies, and write one result file for each."""

import argparse
import zlib

import jax

import hopjax as hj
from studies import NAMES, RESULTS, UnavailableError, module


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--size", choices=["quick", "full"], default="quick")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(NAMES)):
        parser.error(f"there is no study {unknown[0]}; choose from {', '.join(NAMES)}")
    RESULTS.mkdir(exist_ok=True)
    for name in options.names or NAMES:
        print(name, flush=True)
        study = module(name)
        key = jax.random.fold_in(jax.random.key(options.seed), zlib.crc32(name.encode()))
        try:
            result = study.run(key, options.size == "full")
        except UnavailableError as reason:
            print(f"  passed over: {reason}")
            continue
        result.attrs |= {"size": options.size, "seed": options.seed}
        hj.ensemble.save(RESULTS / f"{name}.nc", result)


if __name__ == "__main__":
    main()
