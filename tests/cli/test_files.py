import csv
import gzip
import io
import json
import random

from support import ClusterTest, eventually

OUI = "/usr/share/ieee-data/oui.csv"
PLAIN = 'id,name,note\nk1,Zoë,"a, ""b"""\nk2, 007 ,\n'
PLAIN_ROWS = {"k1": {"f:name": "Zoë", "f:note": 'a, "b"'}, "k2": {"f:name": " 007 ", "f:note": ""}}


def escape(text):
    """The command line's form of valid text."""
    def spell(char):
        special = char < " " or char == "\\" or "\x7f" <= char < "\xa0"
        return "".join(f"\\x{byte:02X}" for byte in char.encode()) if special else char
    return "".join(map(spell, text))


def resaved(separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(csv.reader(io.StringIO(PLAIN)))
    return out.getvalue()


class Files(ClusterTest):
    def imported(self, name, contents, *options):
        table = self.new_table()
        self.cluster.ok("import", table, self.file(name, contents), *options)
        return self.cluster.scan(table)

    def assert_refused(self, words, name, contents, *options):
        table = self.new_table()
        self.assert_fails(1, words, "import", table, self.file(name, contents), *options)
        self.assertEqual(self.cluster.scan(table), {})

    def test_the_ieee_list_splits_by_itself_and_scans_as_python_reads_it(self):
        with open(OUI, newline="", encoding="utf-8") as file:
            records = list(csv.DictReader(file))
        expected = {}
        for record in records:
            key = record.pop("Assignment")
            expected[key] = {f"f:{name}": escape(value) for name, value in record.items()}
        table = self.new_table("--max-region-size", "256KiB")
        self.assertEqual(self.cluster.json("import", table, OUI, "--key", "Assignment"),
                         {"imported": len(records), "rejected": 0,
                          "repeated": len(records) - len(expected)})
        self.assertEqual(list(self.cluster.scan(table).items()), sorted(expected.items()))

        eventually(lambda: all(region["bytes"] <= 256 * 1024 and region["trimmed"]
                               for region in self.cluster.json("regions", table)))
        self.assertGreater(len(self.cluster.json("regions", table)), 10)
        self.assertEqual(list(self.cluster.scan(table, "--reverse").items()),
                         sorted(expected.items(), reverse=True))
        self.assertEqual(self.cluster.json("check", table), {"problems": []})

        exported = csv.reader(io.StringIO(
            self.cluster.ok("export", table, "-", "--format", "csv", "--raw"), newline=""))
        names = next(exported)[1:]
        self.assertEqual({row[0]: dict(zip(names, map(escape, row[1:]))) for row in exported},
                         expected)

    def test_tsv_keeps_quotes_as_data(self):
        rows = self.imported("a.tsv", 'id\tv\nk1\t"Big" top\nk2\t12" pipe\nk3\tplain\n')
        self.assertEqual([cells["f:v"] for cells in rows.values()],
                         ['"Big" top', '12" pipe', "plain"])

    def test_quotes_in_tsv_that_may_be_a_spreadsheets_are_not_guessed_at(self):
        self.assert_refused("--quotes", "a.tsv", resaved("\t"))
        self.assertEqual(self.imported("a.tsv", resaved("\t"), "--quotes", "csv"), PLAIN_ROWS)

    def test_csv_keeps_newlines_in_quotes(self):
        self.assertEqual(self.imported("a.csv", 'id,v\nk1,"one\ntwo\n"\nk2,x'),
                         {"k1": {"f:v": r"one\x0Atwo\x0A"}, "k2": {"f:v": "x"}})

    def test_a_byte_order_mark_reaches_no_name(self):
        self.assertEqual(self.imported("a.csv", "\ufeffid,f:name\nk,v\n", "--key", "id"),
                         {"k": {"f:name": "v"}})

    def test_a_file_reads_the_same_however_it_was_saved(self):
        for how, contents in {
            "plain": PLAIN,
            "CRLF": PLAIN.replace("\n", "\r\n"),
            "CR": PLAIN.replace("\n", "\r"),
            "no last newline": PLAIN[:-1],
            "UTF-16": PLAIN.encode("utf-16"),
            "UTF-16 without a mark": PLAIN.encode("utf-16-be"),
            "gzip": gzip.compress(PLAIN.encode()),
            "semicolons": resaved(";"),
            "pipes": resaved("|"),
            "tabs": resaved("\t"),
            "Excel's hint": "sep=;\n" + resaved(";"),
            "title": "People,,\n,,\n" + PLAIN,
            "empty rows": "\n" + PLAIN.replace("\nk2", "\n\n,,\nk2") + "\n\n",
            "trailing separators": PLAIN.replace("\n", ",\n"),
        }.items():
            with self.subTest(how):
                self.assertEqual(self.imported("a.csv", contents), PLAIN_ROWS)

    def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(self):
        self.assert_refused("--encoding", "a.csv", PLAIN.encode("cp1252"))
        self.assertEqual(self.imported("a.csv", PLAIN.encode("cp1252"), "--encoding", "cp1252"),
                         PLAIN_ROWS)
        self.assert_refused("--header-line", "a.csv", "People, 2026\n" + PLAIN)
        self.assertEqual(self.imported("a.csv", "People, 2026\n" + PLAIN, "--header-line", "2"),
                         PLAIN_ROWS)
        self.assert_refused("--header-line", "a.csv", "Who,,Said\n" + PLAIN)
        self.assert_refused("--separator", "a.txt", "id;a,b\nk;1,5\n")
        self.assert_refused("it has: id, name, note", "a.csv", PLAIN, "--key", "ID")
        self.assert_refused("'v' twice", "a.csv", "id,v,v\nk,1,2\n")
        self.assert_refused("no column family 'g'", "a.csv", "id,g:v\nk,1\n")
        self.assert_refused("cut short", "a.csv.gz", gzip.compress(PLAIN.encode())[:-9])
        self.assert_fails(1, "--family", "import", self.new_table("--families", "a,b"),
                          self.file("a.csv", PLAIN))

    def test_every_bad_line_is_reported_by_number_and_the_rest_go_in(self):
        csv_lines = ["id,v", 'a,"1', '"', "b,1,2", "c", ",1", 'd,"1"x', "e,1", "f,1", "g,1", 'h,"1']
        json_lines = ['{"row":"a","cells":{"f:v":"1"}}', "{", '{"row":"b"}', "",
                      '{"row":"c","cells":{"g:v":"1"}}', '{"row":"d","cells":{"f:v":1.10}}',
                      '{"row":"e","cells":{"f:v":"1","f:v":"2"}}', "[" * 100000]
        for name, lines, good, bad in [("a.csv", csv_lines, "aefg", [4, 5, 6, 7, 11]),
                                       ("a.jsonl", json_lines, "a", [2, 3, 5, 6, 7, 8])]:
            table = self.new_table()
            result = self.cluster.cli("import", table, self.file(name, "\n".join(lines)), "--json")
            self.assertEqual(result.returncode, 1)
            self.assertEqual(json.loads(result.stdout),
                             {"imported": len(good), "rejected": len(bad), "repeated": 0})
            numbers = [int(line.split(": line ")[1].split(":")[0])
                       for line in result.stderr.splitlines()]
            self.assertEqual(sorted(numbers), bad)
            self.assertEqual("".join(self.cluster.scan(table)), good)

    def test_export_then_import_gives_the_same_table(self):
        text = ['"', ",", ";", "|", " ", "a", "é", "=", "row", r"\x5C", r"\x5Ce"]
        controls = [r"\x09", r"\x0A", r"\x0D"]
        for seed in range(12):
            rng = random.Random(seed)
            pieces = text + [[], controls, controls + [r"\x00", r"\xFF"]][seed % 3]

            def some(least):
                return "".join(rng.choices(pieces, k=rng.randint(least, 3)))

            columns = [f"f:{some(0)}" for _ in range(3)]
            rows = [{"row": some(1), "cells": {
                column: some(0) for column in rng.sample(columns, rng.randint(3 - seed % 2 * 2, 3))
            }} for _ in range(8)]
            table = self.new_table()
            self.cluster.ok("import", table, "-", stdin="\n".join(map(json.dumps, rows)).encode())
            for name in ["out.csv", "out.tsv", "out.jsonl"]:
                with self.subTest(seed=seed, file=name):
                    path = self.cluster.scratch / name
                    self.cluster.ok("export", table, path, "--raw")
                    self.assertEqual(self.imported(name, path.read_bytes()),
                                     self.cluster.scan(table))

    def test_json_lines_carry_versions(self):
        table, copy = self.new_table("--versions", "2"), self.new_table("--versions", "2")
        for stamp in (5, 9):
            self.cluster.ok("put", table, "r", f"f:v={stamp}", "--timestamp", stamp)
        exported = self.cluster.ok("export", table, "-", "--versions", "2")
        self.cluster.ok("import", copy, "-", stdin=exported.encode())
        self.assertEqual(self.cluster.json("get", copy, "r", "--versions", "2")["versions"],
                         {"f:v": [{"timestamp": 9, "value": "9"}, {"timestamp": 5, "value": "5"}]})

    def test_export_keeps_text_from_running_as_a_formula(self):
        table = self.new_table()
        self.cluster.ok("put", table, "@key", "f:a==1+1", "f:b=-1.5", "f:c=-1+2", "f:d=a=b")
        result = self.cluster.cli("export", table, "-", "--format", "csv")
        self.assertEqual(result.stdout.splitlines()[1], "'@key,'=1+1,-1.5,'-1+2,a=b")
        self.assertIn("3 fields", result.stderr)

    def test_a_failed_export_leaves_the_old_file(self):
        table = self.new_table()
        self.cluster.ok("disable", table)
        path = self.file("kept.csv", "old")
        self.assert_fails(1, "is disabled", "export", table, path)
        self.assertEqual([p.read_text() for p in self.cluster.scratch.glob("kept*")], ["old"])
