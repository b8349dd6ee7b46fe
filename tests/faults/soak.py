"""Every feature under every fault, in a secure cluster on loopback, for a long time.

Usage: PYTHONPATH=tests/cli /usr/bin/python3 tests/faults/soak.py [--minutes N] [--seed S]

It fails if a promise is broken, if a process passes the memory cap, or if memory, descriptors or
disk are still growing at the end. It needs the build that bin/test.sh makes.
"""
import argparse
import concurrent.futures
import contextlib
import json
import os
import pathlib
import random
import select
import shutil
import signal
import statistics
import subprocess
import threading
import time

import wire
from bad_disks import FAULTS, BadDisks
from support import BUILD, run

MIB = 1 << 20
MEMORY_CAP = 400 * MIB
SETTINGS = ["storage.block_cache=16MiB", "storage.memtable_budget=32MiB", "wal.max_size=16MiB",
            "wal.segment_size=2MiB", "storage.scrub_interval=1m", "storage.idle_flush=5s",
            "replication.grace=10s", "gateway.user=admin"]
SPARED = ["regionserver-4", "gateway-1"]  # They never restart, so that a leak has time to show.
KEPT_ROWS = 4000  # The data must level off, or nothing else could.
PATIENCE = 300


def await_true(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)


class Features:
    """Each round leaves the cluster as large as it was. A fault may get in the way of a command."""

    def __init__(self, cluster, chance):
        self.cluster, self.chance = cluster, chance
        self.rounds = 0

    def insist(self, words, done_already="\0", stdin=b""):
        for _ in range(30):
            result = self.cluster.cli("--json", *words.split(), stdin=stdin)
            if result.returncode == 0 or done_already in result.stderr:
                return result.stdout
            time.sleep(1)
        raise AssertionError(f"{words}: {result.stderr}")

    def assert_holds(self, words, rows):
        found = {row["row"]: row["cells"]["f:v"]
                 for row in map(json.loads, self.insist(words).splitlines())}
        assert found == rows, f"{words}: {len(found)} rows, and {len(rows)} were written"

    def round(self):
        rows = {self.chance.randbytes(6).hex(): self.chance.randbytes(200).hex()
                for _ in range(3000)}
        text = "id,v\n" + "".join(f"{row},{value}\n" for row, value in rows.items())
        self.insist("create w --split-policy constant --max-region-size 512KiB --flush-size 128KiB "
                    "--ttl 1h", "already exists")
        self.insist("index create w near --on f:v --local", "already")
        self.insist("import w -", stdin=text.encode())
        self.insist("index create w far --on f:v --global", "already")
        self.insist("snapshot create w before", "already exists")
        self.insist("delete-range w --start c --yes")
        kept = {row: value for row, value in rows.items() if row < "c"}
        self.insist("reshard w --buckets 3", "already")
        self.insist("compact w")
        for words in ("scan w", "index scan w near", "index scan w far --wait"):
            self.assert_holds(words, kept)
        self.through_the_gateway(kept)
        self.insist("snapshot restore before --yes")
        backup = pathlib.Path(f"backup-{self.rounds}")
        self.insist(f"backup w {backup}")
        self.insist("drop w --yes", "no table")
        self.insist(f"restore {backup}", "already exists")
        self.assert_holds("scan w", rows)
        self.insist(f"user create u {backup}/u.pem", "already exists")
        self.insist("grant u read w")
        for words, done in [("user drop u", "no user"), ("drop w --yes", "no table"),
                            ("snapshot delete before --yes", "no snapshot")]:
            self.insist(words, done)
        shutil.rmtree(backup)
        self.rounds += 1

    def through_the_gateway(self, rows):
        context = wire.tls(self.cluster.dir / "security/ca.pem")
        with wire.dial(self.cluster.base_port + 100, context) as connection:
            client = wire.one.Client(wire.protocol_on(connection))
            with contextlib.suppress(wire.one.IOError):
                # It is left open, as clients do.
                for row in client.scannerGetList(client.scannerOpen(b"w", b"", [], None), 500):
                    assert rows[row.row.decode()] == row.columns[b"f:v"].value.decode()


def strike(cluster, chance, await_writes):
    server = chance.randint(1, 3)
    fault = chance.choice([*FAULTS, "", f"free {MIB}", "kill", "freeze", "master", "zookeeper"])
    role, number = {"master": ("master", chance.randint(1, 2)),
                    "zookeeper": ("zookeeper", 1)}.get(fault, ("regionserver", server))
    pid = cluster.pid(f"{role}-{number}")
    if fault in ("kill", "freeze", "master", "zookeeper"):
        os.kill(pid, signal.SIGSTOP if fault == "freeze" else signal.SIGKILL)
    else:
        cluster.spoil(server, fault)
    time.sleep(chance.uniform(2, 8))
    if role == "regionserver":
        await_writes()
        cluster.mend(server)
    if fault == "freeze":
        os.kill(pid, signal.SIGCONT)
    elif fault not in ("", f"free {MIB}"):
        cluster.daemon("restart", role, "--id", number)
    await_writes()
    await_true(lambda: cluster.cli("check", "t").returncode == 0)
    return fault or "hang"


def measure(cluster):
    sample = {"disk MiB": int(run("du", "-sm", cluster.dir / "data").stdout.split()[0])}
    for path in cluster.dir.glob("run/*.pid"):
        with contextlib.suppress(OSError, ValueError):
            process = pathlib.Path(f"/proc/{int(path.read_text())}")
            resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            assert resident < MEMORY_CAP, f"{path.stem} has {resident // MIB} MiB"
            if path.stem in SPARED:
                sample[f"{path.stem} MiB"] = resident / MIB
                sample[f"{path.stem} descriptors"] = len(list((process / "fd").iterdir()))
    assert len(sample) == 1 + 2 * len(SPARED), f"a process has died by itself: {sample}"
    return sample


def assert_level(samples):
    quarter = len(samples) // 4
    growing = []
    for name in samples[0]:
        medians = [statistics.median(sample[name] for sample in samples[i * quarter:][:quarter])
                   for i in range(4)]
        print(f"{name}, by quarter:", *(f"{median:.0f}" for median in medians))
        growing += [name] * (medians[3] > 1.25 * max(medians[1:3]))
    assert not growing, f"still growing: {growing}"


def soak(cluster, workload, arguments):
    def await_writes():
        print(file=workload.stdin, flush=True)
        ready, _, _ = select.select([workload.stdout], [], [], PATIENCE)
        assert ready and workload.stdout.readline(), f"no writes: {cluster.cli('status')}"

    stop = threading.Event()

    def repeat(step, pause):
        results = []
        try:
            while not stop.wait(pause):
                results.append(step())
        finally:
            stop.set()
        return results

    chance = random.Random(arguments.seed)
    features = Features(cluster, random.Random(-arguments.seed))
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(repeat, lambda: strike(cluster, chance, await_writes), 3),
                pool.submit(repeat, features.round, 1),
                pool.submit(repeat, lambda: measure(cluster), 3)]
        stop.wait(60 * arguments.minutes)
        stop.set()
        faults, rounds, samples = [job.result() for job in jobs]
    verdict, _ = workload.communicate(timeout=PATIENCE)
    assert workload.returncode == 0, "a promise was broken"
    await_true(lambda: cluster.cli("check").returncode == 0)
    assert cluster.json("check", "--deep") == {"problems": []}
    print(f"{len(faults)} faults of {len(set(faults))} kinds, {len(rounds)} rounds; {verdict}")
    assert_level(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        cluster = BadDisks(stack.callback)
        os.chdir(cluster.scratch)
        try:
            started = cluster.start("--secure", "--servers", "4", "--masters", "2",
                                    *[f"--set={setting}" for setting in SETTINGS])
            assert started.returncode == 0, started.stderr
            cluster.ok("create", "t", "--splits", "c,e", "--split-policy", "constant",
                       "--max-region-size", "256KiB")
            addresses = ",".join(server["address"] for server in cluster.json("status")["servers"])
            workload = stack.enter_context(subprocess.Popen(
                [BUILD / "bin/fault-workload", addresses, "t", str(arguments.seed), str(KEPT_ROWS)],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                env={"REGIONDB_CREDENTIALS": cluster.dir / "security/admin.pem"}))
            stack.callback(workload.kill)
            soak(cluster, workload, arguments)
        except Exception:
            for log in sorted(cluster.dir.glob("logs/*.log")):
                print(f"==== {log}\n{log.read_text(errors='replace')[-3000:]}")
            raise


if __name__ == "__main__":
    main()
