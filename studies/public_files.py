"""The public TSPLIB and Gset files, from the folder that HOPJAX_DATA names."""

import csv
import os
from pathlib import Path

from studies import UnavailableError


def path(*parts: str) -> Path:
    if "HOPJAX_DATA" not in os.environ:
        raise UnavailableError("set HOPJAX_DATA to the folder that holds tsplib/ and gset/")
    return Path(os.environ["HOPJAX_DATA"], *parts)


def published(*parts: str) -> dict[str, int]:
    """The value for each name in a table with a header."""
    _, *rows = csv.reader(path(*parts).read_text().splitlines())
    return {name: int(value) for name, value in rows}
