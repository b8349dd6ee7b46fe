"""What earlier builds stored opens whole, and what later ones store is refused by name."""
import json
import shlex
import shutil
import tarfile
import time
import unittest

from support import ROOT, Cluster

SAMPLES = sorted((ROOT / "tests/formats/samples").glob("*.tar.gz"))


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


def within(old, new):
    """A later build may say more about each thing."""
    if isinstance(old, dict) and isinstance(new, dict) and "row" not in old:
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


class Formats(unittest.TestCase):
    def unpack(self, sample):
        """The certificates are new, since those expire."""
        self.cluster = Cluster(self.addCleanup)
        self.cluster.ok("security", "init")
        (self.cluster.dir / "conf").mkdir()
        (self.cluster.dir / "conf/base-port").write_text(f"{self.cluster.base_port}\n")
        with tarfile.open(sample) as archive:
            archive.extractall(self.cluster.scratch)
        return json.loads((self.cluster.scratch / "expected.json").read_text())

    def start(self):
        return self.cluster.start("--servers", "1", "--gateways", "0")

    def assert_answers(self, answers):
        self.assertEqual(self.start().stderr, "")
        for question, answer in answers.items():
            now = parsed(self.cluster.ok("--json", *shlex.split(question)))
            self.assertEqual(within(parsed(answer), now), parsed(answer), question)

    def test_every_sample_opens(self):
        self.assertTrue(SAMPLES)
        for sample in SAMPLES:
            expected = self.unpack(sample)
            cluster = self.cluster
            self.assert_answers(expected["answers"])
            ada = cluster.scratch / "ada.pem"
            ada.touch(0o600)
            authority = (cluster.dir / "security/ca.pem").read_text()
            ada.write_text("".join(expected["token"]) + authority)
            cluster.ok("--credentials", ada, "get", "plain", "r1")
            cluster.ok("snapshot", "clone", "snap", "clone")
            self.assertEqual(list(cluster.scan("clone")), [r"\x00\xFF", "r1", "z"])
            cluster.ok("restore", cluster.scratch / "backup", "--as", "restored")
            self.assertEqual(cluster.scan("restored"), cluster.scan("plain"))
            # A region takes no write from before its latest.
            if time.time() > expected["made_at"]:
                cluster.ok("put", "plain", "r1", "a:x=4")
                self.assertEqual(cluster.json("check", "--deep"), {"problems": []})

    def test_every_samples_map_can_be_recovered(self):
        for sample in SAMPLES:
            expected = self.unpack(sample)
            shutil.rmtree(self.cluster.dir / "data/zookeeper-1")
            self.cluster.ok("recover-map")
            self.assert_answers(expected["answers"])

    def test_a_newer_folder_is_refused_and_left_alone(self):
        self.unpack(SAMPLES[-1])
        folder = self.cluster.dir / "data/regionserver-1"
        identity = folder / "IDENTITY"
        identity.write_text("format 99\n" + identity.read_text().split("\n", 1)[1])

        def contents():
            return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

        before = contents()
        self.assertRegex(self.start().stderr, "the data folder .* format 99")
        self.assertEqual(contents(), before)
