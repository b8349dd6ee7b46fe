"""Thrift clients of a gateway, generated from the project's interface files."""
import atexit
import importlib
import random
import subprocess
import sys
import tempfile

from support import ROOT, ClusterTest
from thrift.protocol import TBinaryProtocol, TCompactProtocol
from thrift.transport import TSocket, TTransport

GENERATED = tempfile.TemporaryDirectory()
atexit.register(GENERATED.cleanup)
for name in ("hbase1", "hbase2"):
    subprocess.run(["thrift", "--gen", "py", "-out", GENERATED.name,
                    ROOT / f"thrift/{name}.thrift"], check=True)
sys.path.append(GENERATED.name)
one = importlib.import_module("hbase1.Hbase")
two = importlib.import_module("hbase2.THBaseService")
DIALECTS = [(framed, compact) for framed in (False, True) for compact in (False, True)]


def methods_of(service):
    return {name for name in vars(service.Iface) if not name.startswith("_")}


def connect(cleanup, service, port, framed=False, compact=False):
    socket = TSocket.TSocket("127.0.0.1", port)
    socket.setTimeout(120_000)
    transport = (TTransport.TFramedTransport if framed else TTransport.TBufferedTransport)(socket)
    transport.open()
    cleanup(transport.close)
    protocol = (TCompactProtocol.TCompactProtocolAccelerated if compact
                else TBinaryProtocol.TBinaryProtocolAccelerated)
    return service.Client(protocol(transport))


class Recorder:
    """A client that notes which of its methods are used."""

    def __init__(self, client, used):
        self.client, self.used = client, used

    def __getattr__(self, name):
        self.used.add(name)
        return getattr(self.client, name)


class GatewayTest(ClusterTest):
    def connect(self, service, **dialect):
        port = self.cluster.base_port + (100 if service is one else 101)
        return connect(self.addCleanup, service, port, **dialect)

    def new_name(self):
        return f"t{random.getrandbits(48):x}".encode()

    def refused(self, kind, words, call, *arguments):
        with self.assertRaises(kind) as caught:
            call(*arguments)
        self.assertIn(words, caught.exception.message)
        self.assertNotIn("\n", caught.exception.message)
        return caught.exception


class EveryMethodTest(GatewayTest):
    """Its `check_` methods run as one test, which fails if they leave out a method."""

    def run_checks(self, service, count):
        used = set()
        self.client = Recorder(self.connect(service), used)
        for name in dir(self):
            if name.startswith("check_"):
                with self.subTest(name):
                    getattr(self, name)()
        self.assertEqual(used, methods_of(service))
        self.assertEqual(len(used), count)
