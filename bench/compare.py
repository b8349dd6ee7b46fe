"""Runs regiondb, MongoDB and the floors in turn on the same work, and prints the ratios."""

import argparse
import json
import pathlib
import statistics
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import mongodb_cluster
import regiondb_cluster
from regiondb_cluster import await_quiet, program, spread

WORKLOADS = ("load", "C", "scan", "E", "A")
PEERS = ("one mongod", "three replicas")
Round = dict[tuple[str, str], Any]  # By who was measured, and on what.


class Runner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results: Round = {}

    def arguments(self, work: str, threads: int | None = None) -> list[object]:
        if work == "load":
            return [work, "--rows", self.options.rows, "--threads", self.options.threads]
        threads = threads or (1 if work == "scan" else self.options.threads)
        warm_up = "5s" if work == "C" and threads > 1 else "2s"  # It fills the caches.
        return [work, "--seconds", self.options.seconds, "--threads", threads, "--warm-up", warm_up]

    def note(self, who: str, what: str, result: Any) -> None:
        print(json.dumps({"who": who, "what": what, **result}), file=sys.stderr, flush=True)
        self.results[who, what] = result

    def workloads(self, who: str, bench: Callable[..., Any], pids: list[int],
                  after_reads: Callable[[], None] = lambda: None) -> None:
        for work in WORKLOADS:
            await_quiet(pids)
            self.note(who, work, bench(*self.arguments(work)))
            if work == "C":
                after_reads()

    def other_reads(self, cluster: regiondb_cluster.Cluster) -> None:
        self.note("echo", "C", program("floor-bench", *self.arguments("echo")))
        self.note("echo", "one thread", program("floor-bench", *self.arguments("echo", 1)))
        self.note("regiondb", "one thread", cluster.bench(*self.arguments("C", 1)))
        self.note("regiondb", "multi-get", cluster.bench(*self.arguments("C"), "--batch", 100))
        self.note("regiondb", "async",
                  cluster.bench(*self.arguments("C"), "--batch", 100, "--async"))
        for version in (1, 2) if self.options.gateway else ():
            address = f"127.0.0.1:{self.options.base_port + 99 + version}"
            for work in ("C", "scan") if version == 1 else ("C",):
                self.note(f"Thrift {version}", work, program(
                    "gateway-bench", f"--thrift{version}", address, *self.arguments(work)))

    def run(self) -> Round:
        with regiondb_cluster.running(self.options.base_port) as cluster:
            self.workloads("regiondb", cluster.bench, cluster.pids(),
                           lambda: self.other_reads(cluster))
        with tempfile.TemporaryDirectory() as folder:
            self.note("disk", "sync",
                      program("floor-bench", *self.arguments("sync", 1), f"{folder}/file"))
        for peer in PEERS if self.options.mongodb else ():
            with mongodb_cluster.running(self.options.mongodb, self.options.base_port,
                                         peer != PEERS[0]) as server:
                self.workloads(peer, server.bench, server.pids())
        return self.results


class Report:
    def __init__(self, rounds: list[Round]) -> None:
        self.rounds = rounds

    def median(self, who: str, what: str, field: str = "per_second") -> str:
        if (who, what) not in self.rounds[0]:
            return ""
        value = statistics.median(one[who, what][field] for one in self.rounds)
        return f"{float(f'{value:.3g}'):,.{0 if value >= 10 else 1}f}"

    def ratio(self, ours: tuple[str, str], theirs: tuple[str, str],
              field: str = "per_second") -> str:
        if ours not in self.rounds[0] or theirs not in self.rounds[0]:
            return ""
        ratios = [one[ours][field] / one[theirs][field] for one in self.rounds]
        return spread(ratios, "×", 1 if min(ratios) >= 3 else 2)

    def print(self) -> None:
        print_table(["Work", "Per second", "Median µs", "99% µs", "CPU µs each"], [
            [f"{who}: {what}", *(self.median(who, what, field) for field in (
                "per_second", "p50_us", "p99_us", "machine_cpu_us"))]
            for who, what in self.rounds[0]])
        print_table(["Work", *(f"Against {peer}" for peer in PEERS)], [
            [work, *(self.ratio(("regiondb", work), (peer, work)) for peer in PEERS)]
            for work in WORKLOADS])
        print_table(["Measure", "Ratio"], [
            *([f"{what} against the echo", self.ratio(("regiondb", what), ("echo", "C"))]
              for what in ("C", "multi-get", "async")),
            ["One thread's median against the echo's",
             self.ratio(("regiondb", "one thread"), ("echo", "one thread"), "p50_us")],
            *([f"{what} by {who} against the library", self.ratio((who, what), ("regiondb", what))]
              for who, what in self.rounds[0] if who.startswith("Thrift"))])


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in [head, ["---"] * len(head), *rows]:
        print("|", " | ".join(row), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    for name, default in (("rounds", 3), ("seconds", 5), ("rows", 200_000), ("threads", 16),
                          ("base-port", 7600)):
        parser.add_argument(f"--{name}", type=regiondb_cluster.positive, default=default)
    parser.add_argument("--mongodb", type=pathlib.Path, help="the folder of mongod and mongos")
    parser.add_argument("--no-gateway", dest="gateway", action="store_false")
    options = parser.parse_args()
    Report([Runner(options).run() for _ in range(options.rounds)]).print()


if __name__ == "__main__":
    main()
