"""Import's options for real files. test_files.py has the formats."""

import json

from support import ClusterTest


class Import(ClusterTest):
    def imported(self, name, contents, *options, families="f"):
        table = self.new_table("--families", families, "--versions", 3)
        self.cluster.ok("import", table, self.file(name, contents), *options)
        return table

    def rows(self, *arguments, **options):
        return self.cluster.scan(self.imported(*arguments, **options))

    def assert_refused(self, words, contents, *options):
        table = self.new_table()
        self.assert_fails(1, words, "import", table, self.file("in.csv", contents), *options)
        self.assertEqual(self.cluster.scan(table), {})

    def timestamps(self, table):
        lines = self.cluster.ok("--json", "scan", table, "--versions", 3).splitlines()
        return [version["timestamp"] for line in lines
                for version in json.loads(line)["versions"]["f:v"]]

    def test_columns_name_the_fields_of_a_file_with_no_header(self):
        self.assertEqual(self.rows("in.csv", "x;k1;a\ny;k2;b", "--columns", ",id,v", "--key", "id"),
                         {"k1": {"f:v": "a"}, "k2": {"f:v": "b"}})
        self.assertEqual(
            self.rows("in.csv", "a,b\nk,1\n", "--columns", "id,v", "--header-line", 1),
            {"k": {"f:v": "1"}})

    def test_columns_take_the_spelling_of_importtsv(self):
        table = self.imported("part-0", 'a,b\tk\t7\t"c\n', "--columns",
                              "f:v,HBASE_ROW_KEY,HBASE_TS_KEY,g", families="f,g")
        self.assertEqual(self.cluster.scan(table), {"k": {"f:v": "a,b", "g:": '"c'}})
        self.assertEqual(self.timestamps(table), [7])

    def test_a_first_row_is_not_taken_for_a_header(self):
        self.assert_refused("--columns", "u1,Ada,1815\nu2,Alan,1912\n")
        self.assertEqual(self.rows("in.csv", "land,2019,2020\nfr,1,2\n"),
                         {"fr": {"f:2019": "1", "f:2020": "2"}})

    def test_decimal_commas_are_not_taken_for_separators(self):
        self.assert_refused("--separator", "id;amount (EUR, net)\nk;2,5\n")

    def test_trouble_with_quotes_is_reported_wherever_it_starts(self):
        late = "id\tv\n" + "k\tplain\n" * 600 + 'q\t"a""b"\n'
        self.assert_fails(1, "line 602: field 2 is in quotes", "import", self.new_table(),
                          self.file("in.tsv", late))
        self.assert_fails(1, "lines 3 to 5", "import", self.new_table(),
                          self.file("in.csv", 'id,v\na,x\nb,"stray\nc,x\nd,"x"\n'))

    def test_keys_are_composed_and_never_collide(self):
        self.assertEqual(self.rows("in.csv", "v,a,b\n1,x,y#z\n", "--key", "a,b"),
                         {"x#y#z": {"f:v": "1"}})
        self.assert_refused("--key-separator", "v,a,b\n1,x#y,z\n", "--key", "a,b")
        self.assertEqual(
            self.rows("in.csv", "v,a,b\n1,x#y,z\n", "--key", "b,a", "--key-separator", r"\x00"),
            {r"z\x00x#y": {"f:v": "1"}})

    def test_timestamps_come_from_a_column_unless_it_is_unclear(self):
        option = ["--timestamp-column", "at"]
        table = self.imported(
            "in.csv", "k,v,at\na,1,2026-01-31T01:00+01:00\na,2,1769817600001\n", *option)
        self.assertEqual(self.timestamps(table), [1769817600001, 1769817600000])
        self.assert_refused("looks like a date", "k,v,at\na,1,20260131\n", *option)
        for time, settle in [("1769817600", ["--timestamp-unit", "s"]),
                             ("2026-01-31 01:00:00", ["--timestamp-zone", "+01:00"])]:
            text = f"k,v,at\na,1,{time}\n"
            self.assert_refused(settle[0], text, *option)
            self.assertEqual(self.timestamps(self.imported("in.csv", text, *option, *settle)),
                             [1769817600000])

    def test_rejected_lines_are_kept_as_written_and_repeats_are_counted(self):
        bad = ['k2,"two\r\nlines",extra\r\n', "k" * 40_000 + ",long\r\n", "short"]
        lines = ["id,v\r\n", "k1,a\r\n", bad[0], "\r\n", bad[1], "k1,b\r\n", bad[1], bad[2]]
        table, rejects = self.new_table(), self.cluster.scratch / "rejects.csv"
        path = self.file("in.csv", "".join(lines))
        result = self.cluster.cli("--json", "import", table, path, "--rejects", rejects)
        self.assertEqual((result.returncode, json.loads(result.stdout)),
                         (1, {"imported": 2, "rejected": 4, "repeated": 1}))
        self.assertEqual(sorted(line.split(": ")[2] for line in result.stderr.splitlines()),
                         ["line 3", "line 6", "line 8", "line 9"])
        self.assertEqual(rejects.read_bytes().decode(),
                         lines[0] + bad[0] + "short\n" + 2 * bad[1])
        self.assertEqual(self.cluster.scan(table), {"k1": {"f:v": "b"}})
        self.assert_fails(2, "being imported", "import", table, path, "--rejects", path)

    def test_create_follows_the_keys_and_the_families_of_a_file_or_a_pipe(self):
        text = "id,a:x,b:y\n" + "".join(f"user{i * i:09},{i},y\n" for i in range(3000))
        for table, path in [("from-file", self.file("in.csv", text)), ("from-pipe", "-")]:
            self.cluster.ok("import", table, path, "--create", stdin=text.encode())
            families = self.cluster.json("describe", table)["families"]
            self.assertEqual([family["name"] for family in families], ["a", "b"])
            counts = [self.cluster.json("count", table, "--start", r["start"], "--stop", r["end"])
                      for r in self.cluster.json("regions", table)]
            self.assertEqual(counts, 6 * [500])

    def test_create_keeps_every_version_and_guesses_no_family(self):
        table = self.imported("in.csv", "k,v,at\na,1,1\na,2,2\n", "--timestamp-column", "at")
        exported = self.cluster.ok("export", table, "-", "--versions", 3)
        self.cluster.ok("import", "versions", "-", "--create", stdin=exported.encode())
        self.assertEqual(self.timestamps("versions"), [2, 1])
        mixed = self.file("in.csv", "k,name,time:utc\na,b,c\n")
        self.assert_fails(1, "--family", "import", "mixed", mixed, "--create")
        self.assertNotIn("mixed", self.cluster.json("list"))
