import clients
from wire import one

IN_LONDON = b"SingleColumnValueFilter('f', 'city', =, 'binary:London', %s, true)"


class Indexes(clients.GatewayTest):
    def test_writes_keep_an_index_up_and_an_equality_filter_uses_it(self):
        client = self.connect(one)
        self.cluster.ok("create", "t", "--splits", "b")
        self.cluster.ok("index", "create", "t", "city", "--on", "f:city", "--global")

        def put(row, column, value):
            client.mutateRow(b"t", row, [one.Mutation(column=column, value=value)], {})

        def scan(drop_missing=b"true", **fields):
            scanner = client.scannerOpenWithScan(
                b"t", one.TScan(filterString=IN_LONDON % drop_missing, **fields), {})
            rows = []
            while page := client.scannerGetList(scanner, 2):
                rows += [result.row for result in page]
            return b" ".join(rows)

        for row in (b"ada", b"alan", b"bob", b"gone", b"moved"):
            put(row, b"f:city", b"London")
        put(b"moved", b"f:city", b"Paris")
        put(b"nowhere", b"f:age", b"7")
        client.deleteAllRow(b"t", b"gone", {})
        self.assertEqual(scan(), b"ada alan bob")
        self.assertEqual(scan(startRow=b"al", stopRow=b"bob"), b"alan")
        self.assertEqual(scan(columns=[b"f:age"]), b"")
        self.assertEqual(self.cluster.json("check", "t", "--deep"), {"problems": []})

        # Only a scan that goes through the index misses a row whose entry is taken away.
        hidden = "@index.1.2"
        self.cluster.ok("delete", hidden, next(iter(self.cluster.scan(hidden))))
        self.assertEqual(scan(), b"alan bob")
        self.assertEqual(scan(b"false"), b"ada alan bob nowhere")
        self.assertEqual(scan(reversed=True), b"bob alan ada")
        self.assertIn("lacks row 'ada'", self.cluster.cli("check", "t", "--deep").stdout)
