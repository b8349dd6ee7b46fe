import os
import pathlib
import shutil
import signal
import unittest

from support import Cluster, eventually, listen


class Scripts(unittest.TestCase):
    def setUp(self):
        self.cluster = Cluster(self.addCleanup)

    def assert_ok(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_refused(self, result, words):
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        self.assertIn(words, result.stderr)
        self.assertEqual(self.cluster.processes(), [])

    def daemon(self, *arguments):
        return self.cluster.script("regiondb-daemon.sh", *arguments)

    def test_a_restarted_cluster_keeps_its_data_servers_port_and_settings(self):
        self.assert_ok(self.cluster.start("--servers", "2", "--set", "table.flush_size=1MiB"))
        self.cluster.ok("create", "t", "--splits", "m")
        self.cluster.ok("put", "t", "z", "f:v=1")
        self.assert_ok(self.cluster.script("start-regiondb.sh"))
        self.assertEqual(len(self.cluster.processes()), 5)
        self.assert_ok(self.cluster.script("stop-regiondb.sh"))
        self.assertEqual(self.cluster.processes(), [])
        self.assertIn("is the cluster running?", self.cluster.cli("status").stderr)

        self.assert_ok(self.cluster.script("start-regiondb.sh"))
        self.assertEqual(self.cluster.scan("t"), {"z": {"f:v": "1"}})
        self.assertEqual([server["address"] for server in self.cluster.json("status")["servers"]],
                         [f"127.0.0.1:{self.cluster.base_port + offset}" for offset in (21, 22)])
        self.cluster.ok("create", "u")
        self.assertEqual(self.cluster.json("describe", "u")["flush_size"], 1024 * 1024)

    def test_a_cluster_that_was_killed_whole_starts_again(self):
        self.assert_ok(self.cluster.start())
        self.cluster.ok("create", "t")
        self.cluster.ok("put", "t", "r", "f:v=1")
        for pid_file in (self.cluster.dir / "run").glob("*.pid"):
            os.kill(int(pid_file.read_text()), signal.SIGKILL)
        self.assert_ok(self.cluster.start())
        self.assertEqual(self.cluster.scan("t"), {"r": {"f:v": "1"}})
        self.assertEqual(self.cluster.json("check"), {"problems": []})

    def test_the_daemon_script_controls_one_process(self):
        self.assert_ok(self.cluster.start("--servers", "1"))
        self.assertEqual(self.daemon("status", "regionserver", "--id", "5").returncode, 1)
        self.assert_ok(self.daemon("start", "regionserver", "--id", "5"))
        self.assert_ok(self.daemon("status", "regionserver", "--id", "5"))
        self.assert_ok(self.daemon("restart", "master"))
        self.assert_ok(self.daemon("restart", "zookeeper"))
        self.cluster.ok("create", "t", "--splits", "m")
        self.assert_ok(self.daemon("stop", "regionserver"))

        def live():
            return {s["id"]: s["live"] for s in self.cluster.json("status")["servers"]}

        eventually(lambda: live() == {1: False, 5: True})

    def test_a_stale_pid_file_gets_no_other_process_killed(self):
        (self.cluster.dir / "run").mkdir(parents=True)
        (self.cluster.dir / "run/master-1.pid").write_text(f"{os.getpid()}\n")
        self.assertEqual(self.daemon("status", "master").returncode, 1)
        self.assert_ok(self.cluster.script("stop-regiondb.sh"))

    def test_a_taken_port(self):
        for offset in (0, 1, 23, 100):
            with listen(self.cluster.base_port + offset):
                self.assert_refused(self.cluster.start(), f"port {self.cluster.base_port + offset}")

    def test_a_bad_setting(self):
        self.assert_refused(self.cluster.start("--set", "storage.blok_cache=1GiB"),
                            "did you mean 'storage.block_cache'?")
        self.assert_refused(self.cluster.start("--set", "wal.max_size=lots"), "'wal.max_size'")
        self.assert_refused(self.cluster.start("--servers", "0"), "--servers")
        self.assertFalse(self.cluster.dir.exists())

    def test_missing_java(self):
        tools = self.cluster.scratch / "path"
        tools.mkdir()
        for tool in pathlib.Path(shutil.which("flock")).parent.iterdir():
            if tool.name != "java":
                (tools / tool.name).symlink_to(tool)
        self.assert_refused(self.cluster.start(env={**os.environ, "PATH": str(tools)}), "Java")

    def test_a_server_that_cannot_start_takes_the_others_down_with_it(self):
        folder = self.cluster.dir / "data/regionserver-2"
        folder.mkdir(parents=True)
        (folder / "IDENTITY").write_text("format 99\n")
        self.assert_refused(self.cluster.start("--servers", "2"), "has format 99")

    def test_an_ensemble_named_in_the_settings_is_used_and_can_be_shared(self):
        self.assert_ok(self.cluster.start("--servers", "1"))
        self.cluster.ok("create", "ours")
        other = Cluster(self.addCleanup)
        self.assert_ok(other.start(
            "--servers", "1", "--set", f"zookeeper.servers=127.0.0.1:{self.cluster.base_port}",
            "--set", "zookeeper.root=/other", "--gateways", "0"))
        self.assertEqual(len(other.processes()), 2)
        self.assertEqual(other.json("list"), [])

    def test_the_quickstart_can_be_run_twice(self):
        for _ in range(2):
            result = self.cluster.script("quickstart.sh", "--base-port", self.cluster.base_port)
            self.assert_ok(result)
            self.assertGreater(result.stdout.split("split by itself")[1].count("serving"), 10)
            self.assertIn("Cisco Systems", result.stdout)
