"""Writes samples/N.tar.gz: a stopped cluster, a backup, a token, and what they must read as.

Usage: PYTHONPATH=tests/cli python3 tests/formats/make_sample.py N

Run it when a format changes, with a new N. Old samples are never made again.
"""
import contextlib
import json
import pathlib
import re
import shlex
import sys
import tarfile
import time

from support import Cluster, eventually

FLUSHED = """
create plain --families a,b --versions 3 --splits m --replicas 1
put plain r1 a:x=1 b:y=2 --timestamp 1
put plain r1 a:x=3 --timestamp 2
put plain '\\x00\\xFF' 'a:\\x80=café'
put plain z a:x=1
alter plain --add-family c --ttl 36500d
create ns:hashed --buckets 2 --replicas 1
put ns:hashed k1 f:n=1.50
put ns:hashed k2 f:n=-2
index create ns:hashed far --on f:n --global
index create plain near --on a:x --local
snapshot create plain snap
split plain r
grant ada read,write plain
"""
LOGGED = """
put plain late a:x=1
incr plain counter b:n
delete plain z
put ns:hashed k3 f:n=7
"""
QUESTIONS = """
list
describe plain
describe ns:hashed
scan plain --versions 9
scan ns:hashed
index scan plain near --equals 1
index scan ns:hashed far --wait
user list
"""


def run_all(cluster, lines):
    return {line: cluster.ok("--json", *shlex.split(line)) for line in lines.strip().splitlines()}


def fill(cluster):
    assert cluster.start("--secure", "--servers", "1", "--gateways", "0",
                         "--set", "wal.segment_size=64KiB",
                         "--set", "storage.idle_flush=2s").returncode == 0
    cluster.ok("user", "create", "ada", cluster.scratch / "ada.pem")
    run_all(cluster, FLUSHED)
    cluster.ok("put", "plain", "wide", *[f"b:{number:03}={'v' * 60}" for number in range(200)])
    cluster.ok("backup", "plain", cluster.scratch / "backup")
    cluster.ok("compact", "plain")
    eventually(lambda: list(cluster.dir.glob("data/regionserver-1/MAP")))
    run_all(cluster, LOGGED)
    cluster.ok("backup", "plain", cluster.scratch / "backup")
    token = json.loads(cluster.ok("--json", "scan", "plain", "--page", 2).splitlines()[-1])["next"]
    return {"made_at": time.time(),
            "answers": run_all(cluster, f"{QUESTIONS}scan plain --after {token}"),
            "token": re.findall(r"^(?:user|token):.*\n", (cluster.scratch / "ada.pem").read_text(),
                                re.MULTILINE)}


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main():
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack.callback)
        (cluster.scratch / "expected.json").write_text(json.dumps(fill(cluster), indent=1))
        cluster.script("stop-regiondb.sh")
        path = pathlib.Path(__file__).parent / f"samples/{sys.argv[1]}.tar.gz"
        with tarfile.open(path, "x:gz") as sample:
            for name in ("expected.json", "backup", "cluster/security/zookeeper.secret",
                         "cluster/data/regionserver-1", "cluster/data/zookeeper-1/data"):
                sample.add(cluster.scratch / name, name, filter=anonymous)


if __name__ == "__main__":
    main()
