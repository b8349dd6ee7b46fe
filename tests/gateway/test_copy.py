"""`regiondb copy`, with a second cluster's gateway in HBase's place."""
import json
import socket
import threading

import clients
from support import Cluster, listen
from wire import two


class Cutter:
    """Passes bytes to a port. Once it has passed `budget` back, it cuts, and refuses unless
    `then` gives another."""

    def __init__(self, cleanup, port, budget, then=0):
        self.listener, self.port, self.budget, self.then = listen(0), port, budget, then
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.cuts = 0
        thread = threading.Thread(target=self.serve)
        thread.start()
        cleanup(self.listener.close)
        cleanup(thread.join)
        cleanup(self.listener.shutdown, socket.SHUT_RDWR)

    def serve(self):
        while True:
            try:
                near = self.listener.accept()[0]
            except OSError:
                return
            with near, socket.create_connection(("127.0.0.1", self.port)) as far:
                thread = threading.Thread(target=self.forward, args=(near, far, False))
                thread.start()
                self.forward(far, near, True)
                thread.join()

    def forward(self, source, target, counted):
        try:
            while self.budget > 0 and (data := source.recv(65536)):
                if counted:
                    self.budget -= len(data)
                    if self.budget <= 0:
                        self.cuts, self.budget = self.cuts + 1, self.then
                        break
                target.sendall(data)
        except OSError:
            pass
        for end in (source, target):
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass


class Copy(clients.GatewayTest):
    @classmethod
    def start_options(cls):
        cls.hbase = Cluster(cls.addClassCleanup)
        assert cls.hbase.start("--servers", "1").returncode == 0
        cls.port = cls.hbase.gateway_port("thrift2_address")
        cls.address = f"127.0.0.1:{cls.port}"
        return ["--servers", "1"]

    def source(self, rows, name=None):
        """Two versions of each row, and one row that takes many calls."""
        name = name or self.new_name().decode()
        self.hbase.ok("create", name, "--families", "a,b", "--versions", "2", "--splits", r"g,\xFF")
        self.hbase.ok("alter", name, "--add-family", "c", "--ttl", "30d")
        puts = [two.TPut(b"r\xff%04d" % i, [two.TColumnValue(b"a", b"", bytes(1000), stamp)])
                for i in range(rows) for stamp in (5, 9)]
        puts.append(two.TPut(b"a wide", [two.TColumnValue(b"b", b"%d" % i, bytes(1000), 7)
                                         for i in range(rows)]))
        clients.connect(self.addCleanup, two, self.port).putMultiple(name.encode(), puts)
        return name

    def assert_same(self, ours, theirs):
        self.assertTrue(self.cluster.ok("--json", "scan", ours, "--versions", "9") ==
                        self.hbase.ok("--json", "scan", theirs, "--versions", "9"))
        facts = [(cluster.json("describe", table)["families"],
                  [region["start"] for region in cluster.json("regions", table)])
                 for cluster, table in [(self.cluster, ours), (self.hbase, theirs)]]
        self.assertEqual(*facts)

    def test_there_and_back_again(self):
        table = self.source(2000, "shop:orders")
        copied = self.cluster.json("copy", table, "--from-hbase", self.address, "--compact")
        self.assertEqual((copied["rows"], copied["cells"], copied["resumed"]), (2001, 6000, False))
        self.assert_same(table, table)
        back = ("copy", table, "--to-hbase", self.address, "--hbase-table", "new:back", "--framed")
        self.cluster.ok(*back)
        self.assert_same(table, "new:back")
        self.assertEqual(self.cluster.json(*back, "--verify"),
                         {"rows": 2001, "cells": 6000, "different": 0, "differences": []})

    def test_catching_up_brings_puts_and_verify_finds_the_rest(self):
        table = self.source(5)
        copy = ("copy", table, "--from-hbase", self.address)
        since = self.cluster.json(*copy)["since"]
        self.hbase.ok("put", table, "new", "a:x=1", "--timestamp", since)
        self.hbase.ok("put", table, "a wide", "b:3=other", "--timestamp", "7")
        self.hbase.ok("delete", table, r"r\xFF0004")

        def differences():
            result = self.cluster.cli("--json", *copy, "--verify")
            self.assertEqual(result.returncode, 1)
            return [(d["row"], d["how"]) for d in json.loads(result.stdout)["differences"]]

        changed = ("a wide", "'b:3' at 7 has another value")
        deleted = (r"r\xFF0004", "'a:' at 9 is only in the target")
        self.assertEqual(differences(),
                         [changed, ("new", f"'a:x' at {since} is only in the source"), deleted])
        self.assertEqual(self.cluster.json(*copy, "--since", since)["cells"], 1)
        self.assertEqual(differences(), [changed, deleted])

    def test_a_copy_that_was_cut_short_goes_on_unless_its_target_was_emptied(self):
        for emptied in (False, True):
            table = self.source(3000)
            cutter = Cutter(self.addCleanup, self.port, 6_000_000)
            copy = ("--json", "copy", table, "--from-hbase", cutter.address)
            failed = self.cluster.script("regiondb", *copy, "--timeout", "5s")
            self.assertIn("the same command goes on", failed.stderr)
            if emptied:
                self.cluster.ok("truncate", table, "--yes")
            cutter.budget = 10**9
            again = self.cluster.json(*copy)
            self.assertEqual((again["resumed"], again["cells"] < 9000), (not emptied,) * 2)
            self.assert_same(table, table)

    def test_lost_connections_repeat_and_skip_nothing(self):
        table = self.source(2500)
        cutter = Cutter(self.addCleanup, self.port, 1_500_000, then=3_500_000)
        copied = self.cluster.json("copy", table, "--from-hbase", cutter.address)
        self.assertEqual(copied["cells"], 7500)
        self.assertGreater(cutter.cuts, 1)
        self.assert_same(table, table)

    def test_mistakes(self):
        table = self.source(1)
        copy = ("copy", table, "--from-hbase", self.address)
        self.assert_fails(2, "either --from-hbase", "copy", table)
        self.assert_fails(2, "is not a time", *copy, "--since", "2026-01-31T09:00")
        self.assert_fails(1, "there is no table 'none' at", "copy", "none", *copy[2:])
        self.assert_fails(1, "without --since first", *copy, "--since", "1h")
        self.assert_fails(1, "serves Thrift 1", *copy[:3], f"127.0.0.1:{self.port - 1}")
        self.assert_fails(1, "cannot reach", *copy[:3], f"127.0.0.1:{self.port + 50}")
        self.cluster.ok("create", table, "--families", "a,b")
        self.assert_fails(1, "keeps 1 version", *copy)
        self.cluster.ok("alter", table, "--versions", "2", "--ttl", "1d")
        self.assert_fails(1, "shorter TTL", *copy)
