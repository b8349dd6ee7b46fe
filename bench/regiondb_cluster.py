"""A regiondb cluster in a scratch folder, for the benchmarks."""

import contextlib
import json
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parents[1]
PROGRAMS = pathlib.Path(os.environ.get("REGIONDB_PROGRAMS")
                        or f"{os.environ.get('REGIONDB_BUILD_DIR', ROOT / 'build')}/bin")
MIB = 1 << 20


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def spread(values: list[float], unit: str, digits: int = 0) -> str:
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def program(name: str, *arguments: object) -> Any:
    """Runs one of the built programs, and returns its JSON."""
    return json.loads(output_of(PROGRAMS / name, *arguments) or "null")


@contextlib.contextmanager
def talking_to(name: str, *arguments: object) -> Iterator[Callable[[], str]]:
    """Starts a built program that prints a line for each that it reads, and ends with its input."""
    command = [str(word) for word in (PROGRAMS / name, *arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        def ask() -> str:
            assert run.stdin and run.stdout
            print(file=run.stdin, flush=True)
            if not (answer := run.stdout.readline()):
                raise RuntimeError(f"{name} has failed")
            return answer
        yield ask


def wait_for(what: str, condition: Callable[[], object], seconds: float = 600,
             interval: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(interval)


def process_field(pid: int, file: str, name: str) -> int:
    lines = pathlib.Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def cpu_seconds(pid: int) -> float:
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def await_quiet(pids: list[int]) -> None:
    """Until the processes together have used under a fifth of a core for a second."""
    def quiet() -> bool:
        before = sum(map(cpu_seconds, pids))
        time.sleep(1)
        return sum(map(cpu_seconds, pids)) - before < 0.2
    wait_for("background work to end", quiet)


class Cluster:
    def __init__(self, folder: pathlib.Path) -> None:
        self.folder = folder

    def script(self, name: str, *arguments: object) -> None:
        output_of(ROOT / "bin" / name, *arguments, "--dir", self.folder)

    def call(self, *arguments: object) -> Any:
        return program("regiondb", "--dir", self.folder, "--json", "--timeout", "10m", *arguments)

    def bench(self, *arguments: object) -> Any:
        return self.call("bench", *arguments)

    def addresses(self) -> str:
        paths = self.folder.glob("run/regionserver-*.address")
        return ",".join(path.read_text().strip() for path in paths)

    def pids(self, role: str = "regionserver") -> list[int]:
        return [int(path.read_text()) for path in sorted(self.folder.glob(f"run/{role}-*.pid"))]


@contextlib.contextmanager
def scratch() -> Iterator[Cluster]:
    """A cluster with no process yet."""
    with tempfile.TemporaryDirectory(prefix="regiondb-bench-") as folder:
        cluster = Cluster(pathlib.Path(folder))
        try:
            yield cluster
        finally:
            cluster.script("stop-regiondb.sh")
    os.sync()  # So that freeing its files is not charged to whatever is measured next.


@contextlib.contextmanager
def running(base_port: int, *options: object) -> Iterator[Cluster]:
    """The options are those of bin/start-regiondb.sh."""
    with scratch() as cluster:
        cluster.script("start-regiondb.sh", "--base-port", base_port, *options)
        yield cluster
