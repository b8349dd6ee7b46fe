"""happybase, unmodified, through every public call, while regions split and servers are killed."""
import concurrent.futures
import functools
import os
import signal
import threading

import happybase
from support import ClusterTest, eventually

PAIRS = [(transport, protocol) for transport in ("buffered", "framed")
         for protocol in ("binary", "compact")]
CLASSES = (happybase.Connection, happybase.Table, happybase.Batch, happybase.ConnectionPool)


def public_calls():
    return {(kind.__name__, name) for kind in CLASSES for name, member in vars(kind).items()
            if callable(member) and not name.startswith("_")}


class Noting:
    """Stands before one of happybase's objects, and notes which of its calls are made."""

    def __init__(self, target, used):
        self.target, self.used = target, used

    def __getattr__(self, name):
        self.used.add((type(self.target).__name__, name))
        return getattr(self.target, name)


class HappyBase(ClusterTest):
    @classmethod
    def start_options(cls):
        templates = cls.cluster.scratch / "templates.toml"
        templates.write_text("""
            [[template]]
            match = "orders"
            splits = ["g", "p"]
            [[template]]
            match = "app*"
            max_region_size = "32KiB"
            flush_size = "16KiB"
        """)
        return ["--set", f"gateway.templates={templates}", "--set", "gateway.timeout=2m"]

    def setUp(self):
        self.where = {"host": "127.0.0.1", "port": self.cluster.gateway_port()}

    def test_a_template_cuts_the_table(self):
        connection = happybase.Connection(**self.where)
        connection.create_table("orders", {"f": {}})
        self.assertEqual([r["start_key"] for r in connection.table("orders").regions()],
                         [b"", b"g", b"p"])

    def test_every_call_in_every_mode(self):
        modes = [(*pair, "0.98") for pair in PAIRS]
        modes += [(*pair, compat) for pair, compat in zip(PAIRS, ("0.90", "0.92", "0.94", "0.96"))]
        for number, (transport, protocol, compat) in enumerate(modes):
            with self.subTest(transport=transport, protocol=protocol, compat=compat):
                used = set()
                self.note = functools.partial(Noting, used=used)
                self.use_everything(transport=transport, protocol=protocol, compat=compat,
                                    table_prefix=f"app{number}", **self.where)
                self.assertEqual(public_calls() - used, set())

    def use_everything(self, **options):
        connection = self.note(happybase.Connection(autoconnect=False, **options))
        connection.open()
        connection.create_table("t", {"a": {}, "b:": {"max_versions": 1, "time_to_live": 9999}})
        self.assertEqual(connection.tables(), [b"t"])
        table = self.note(connection.table("t"))
        self.assertEqual({name: (f["max_versions"], f["time_to_live"])
                          for name, f in table.families().items()},
                         {b"a": (3, 2**31 - 1), b"b": (1, 9999)})
        self.use_cells(table)
        self.use_scans(table, options["compat"])
        self.use_a_pool_through_a_failover(table, options)

        for major in (False, True):
            connection.compact_table("t", major)
        connection.disable_table("t")
        self.assertFalse(connection.is_table_enabled("t"))
        connection.enable_table("t")
        self.assertTrue(connection.is_table_enabled("t"))
        connection.delete_table("t", disable=True)
        self.assertEqual(connection.tables(), [])
        connection.close()

    def use_cells(self, table):
        for stamp in (1, 2, 3, 4):
            table.put(b"r", {b"a:x": b"%d" % stamp, b"a:": b"\x00\xff"}, timestamp=stamp)
        table.put(b"r", {b"b:y": b""}, wal=False)
        self.assertEqual(table.row(b"r"), {b"a:": b"\x00\xff", b"a:x": b"4", b"b:y": b""})
        self.assertEqual(table.row(b"r", [b"a:x"], 4, include_timestamp=True), {b"a:x": (b"3", 3)})
        self.assertEqual(table.rows([b"none", b"r"], [b"b"]), [(b"r", {b"b:y": b""})])
        self.assertEqual(table.rows([b"r"], timestamp=3)[0][1][b"a:x"], b"2")
        self.assertEqual(table.cells(b"r", b"a:x"), [b"4", b"3", b"2"])
        self.assertEqual(table.cells(b"r", b"a:x", 1, 4, include_timestamp=True), [(b"3", 3)])
        table.delete(b"r", [b"a:x"], timestamp=3)
        self.assertEqual(table.cells(b"r", b"a:x"), [b"4"])
        table.delete(b"r")
        self.assertEqual(table.row(b"r"), {})

        for column in (b"a:n", b"b:n"):
            self.assertEqual(table.counter_get(b"c", column), 0)
            self.assertEqual([table.counter_inc(b"c", column, 2) for _ in range(3)], [2, 4, 6])
            table.counter_set(b"c", column, 3)
            self.assertEqual(table.counter_dec(b"c", column, 5), -2)

        batch = self.note(table.batch())
        batch.delete(b"c")
        batch.put(b"c", {b"a:new": b"1"})
        batch.send()
        with self.assertRaises(KeyError), table.batch(transaction=True) as abandoned:
            abandoned.delete(b"c")
            raise KeyError
        self.assertEqual(table.row(b"c"), {b"a:new": b"1"})

    def use_scans(self, table, compat):
        rows = [b"s%03d" % i for i in range(300)]
        with table.batch(timestamp=5, batch_size=70) as batch:
            for row in rows:
                batch.put(row, {b"a:key": row, b"a:fill": bytes(500)})

        def keys(**options):
            return [key for key, _ in table.scan(**options)]

        self.assertEqual(keys(row_prefix=b"s", batch_size=7), rows)
        self.assertEqual(keys(row_start=b"s290"), rows[290:])
        self.assertEqual(keys(row_start=b"s010", row_stop=b"s020", limit=4), rows[10:14])
        self.assertEqual(keys(timestamp=5), [])
        self.assertEqual(list(table.scan(row_stop=b"s001", columns=[b"a:key"], timestamp=6,
                                         include_timestamp=True)),
                         [(b"s000", {b"a:key": (b"s000", 5)})])
        if compat >= "0.92":
            self.assertEqual(keys(filter=b"SingleColumnValueFilter ('a', 'key', =, "
                                         b"'regexstring:99$', true, true)"), rows[99::100])
            self.assertEqual(keys(row_start=b"s299", scan_batching=1), [b"s299"] * 2)
        if compat >= "0.96":
            self.assertEqual(list(next(table.scan(row_prefix=b"s", sorted_columns=True))[1]),
                             [b"a:fill", b"a:key"])
        if compat >= "0.98":
            self.assertEqual(keys(reverse=True, limit=3), rows[:-4:-1])
            self.assertEqual(keys(reverse=True, row_start=b"s005", row_stop=b"s002"), rows[5:2:-1])

    def use_a_pool_through_a_failover(self, table, options):
        pool = self.note(happybase.ConnectionPool(size=2, **options))
        stop, written = threading.Event(), []

        def write(worker):
            while not stop.is_set():
                row = b"w%d-%05d" % (worker, len(written))
                with pool.connection() as connection:
                    connection.table("t").put(row, {b"a:fill": bytes(300)})
                    connection.table("t").counter_inc(b"count", b"b:n")
                written.append(row)

        scan = table.scan(row_prefix=b"s", batch_size=10)
        scanned = [next(scan)[0]]
        with concurrent.futures.ThreadPoolExecutor() as threads:
            writers = [threads.submit(write, worker) for worker in range(3)]

            def until(condition):
                eventually(lambda: condition() or any(writer.done() for writer in writers))

            try:
                regions = len(table.regions())
                until(lambda: len(table.regions()) > regions)
                victim = self.cluster.json("locate", table.name.decode(), "count")["primary"]
                os.kill(self.cluster.pid(f"regionserver-{victim}"), signal.SIGKILL)
                before = len(written)
                scanned += [key for key, _ in scan]
                until(lambda: len(written) > before + 20)
            finally:
                stop.set()
                self.assertEqual(self.cluster.start().returncode, 0)
            for writer in writers:
                writer.result()
        self.assertEqual(scanned, [b"s%03d" % i for i in range(300)])
        self.assertEqual([key for key, _ in table.scan(row_prefix=b"w")], sorted(written))
        self.assertEqual(table.counter_get(b"count", b"b:n"), len(written))
