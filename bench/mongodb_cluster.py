"""A MongoDB in a scratch folder, on loopback, for the benchmarks."""

import contextlib
import json
import os
import pathlib
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

from regiondb_cluster import program, wait_for

HOST = "127.0.0.1"


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def command(port: int, database: str = "admin", **fields: object) -> Any:
    return program("mongo-bench", "--port", port, "command", database, json.dumps(fields))


class MongoDb:
    """Clients connect to `port`. The next four may be used too."""

    def __init__(self, programs: pathlib.Path, folder: pathlib.Path, port: int) -> None:
        self.programs = programs
        self.folder = folder
        self.port = port
        self.processes: list[subprocess.Popen[bytes]] = []

    def bench(self, *arguments: object) -> Any:
        return program("mongo-bench", "--port", self.port, *arguments)

    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    def spawn(self, name: str, port: int, *options: str) -> None:
        if listens(port):
            raise OSError(f"port {port} is in use; choose another --base-port")
        folder = self.folder / str(port)
        folder.mkdir()
        if name == "mongod":
            # The values hardly compress, so trying would only cost it time.
            options += ("--dbpath", str(folder), "--wiredTigerJournalCompressor", "none",
                        "--wiredTigerCollectionBlockCompressor", "none")
        process = subprocess.Popen(
            [str(self.programs / name), "--bind_ip", HOST, "--port", str(port), "--nounixsocket",
             "--logpath", str(folder / "log"), "--quiet", "--slowms", "60000",
             "--networkMessageCompressors", "disabled",
             "--setParameter", "diagnosticDataCollectionEnabled=false", *options],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self.processes.append(process)
        wait_for(f"{name} to listen", lambda: listens(port) or process.poll() is not None)
        if process.returncode is not None:
            raise OSError(f"{name} did not start: {(folder / 'log').read_text()[-2000:]}")

    def start_replica_set(self, name: str, role: str, ports: list[int]) -> str:
        for port in ports:
            self.spawn("mongod", port, "--replSet", name, role)
        hosts = [f"{HOST}:{port}" for port in ports]
        command(ports[0], replSetInitiate={
            "_id": name, "configsvr": role == "--configsvr",
            "members": [{"_id": number, "host": host} for number, host in enumerate(hosts)]})
        wait_for(f"a primary of {name}",
                 lambda: any(command(port, hello=1)["isWritablePrimary"] for port in ports))
        return f"{name}/{','.join(hosts)}"

    def start(self, replicated: bool) -> None:
        if replicated:
            config = self.start_replica_set("config", "--configsvr", [self.port + 1])
            members = [self.port + i for i in (2, 3, 4)]
            shard = self.start_replica_set("shard", "--shardsvr", members)
            self.spawn("mongos", self.port, "--configdb", config)
            command(self.port, addShard=shard)
            command(self.port, balancerStop=1)
        else:
            self.spawn("mongod", self.port)
        # Storing the rows in key order is faster in every workload.
        command(self.port, "ycsb", create="usertable",
                clusteredIndex={"key": {"_id": 1}, "unique": True})
        if replicated:
            command(self.port, shardCollection="ycsb.usertable", key={"_id": 1})


@contextlib.contextmanager
def running(programs: pathlib.Path, port: int, replicated: bool) -> Iterator[MongoDb]:
    """`replicated`: three replicas behind a router."""
    with tempfile.TemporaryDirectory(prefix="mongodb-bench-") as folder:
        server = MongoDb(programs, pathlib.Path(folder), port)
        try:
            server.start(replicated)
            yield server
        finally:
            for process in server.processes:
                process.kill()
                process.wait()
    os.sync()
