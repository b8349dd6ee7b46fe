"""What the scripts that print a table of figures share."""

import argparse
import time
from collections.abc import Callable, Iterator

from regiondb_cluster import positive

Figures = Iterator[tuple[str, str]]


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def run_parts(script: str, description: str | None, *every: Callable[[int], Figures]) -> None:
    """Runs those that the command line names, or all. Each is given a base port."""
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(prog=script, description=description)
    parser.add_argument("--base-port", type=positive, default=7600)
    parser.add_argument("part", nargs="*", help=", ".join(parts))
    options = parser.parse_args()
    for name in set(options.part) - set(parts):
        parser.error(f"there is no part '{name}'; use {', '.join(parts)}")
    print("| Measure | Result |\n|---|---|")
    for name in options.part or parts:
        for measure, result in parts[name](options.base_port):
            print(f"| {measure} | {result} |", flush=True)
