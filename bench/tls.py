"""Measures what security costs: a cluster with it and one without take turns."""

from parts import Figures, run_parts
from regiondb_cluster import Cluster, await_quiet, running, spread

ROUNDS = 5


def tls(port: int) -> Figures:
    with running(port) as plain, running(port + 200, "--secure") as secure:
        def rate(cluster: Cluster, work: str, threads: int) -> float:
            await_quiet(plain.pids() + secure.pids())
            return float(cluster.bench(work, "--seconds", 4, "--threads", threads)["per_second"])

        for cluster in (plain, secure):
            cluster.bench("load", "--rows", 200_000)
            rate(cluster, "C", 16)
        for name, work in (("Reads", ("C", 16)), ("Full scan", ("scan", 1))):
            shares = [100 * rate(secure, *work) / rate(plain, *work) for _ in range(ROUNDS)]
            yield f"{name} with security, against without", spread(shares, "%")


if __name__ == "__main__":
    run_parts("bench/tls.sh", __doc__, tls)
