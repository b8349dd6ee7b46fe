import os
import signal
import subprocess

from browser import open_browser
from support import ROOT, ClusterTest, eventually

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = "<img src=x onerror=alert(1)>"


class Page(ClusterTest):
    @classmethod
    def start_options(cls):
        return ["--masters", 2, "--gateways", 0]

    def setUp(self):
        self.browser = open_browser(self.addCleanup)

    def open(self, table=""):
        self.browser.get(self.cluster.json("status")["web"] + f"#table={table}")

    def evaluate(self, expression):
        return self.browser.execute_script("return " + expression)

    def await_text(self, id, text):
        eventually(lambda: text in self.evaluate(f"document.getElementById('{id}').textContent"))

    def test_keys_and_names_are_text_and_nothing_comes_from_outside(self):
        table = self.new_table("--families", IMAGE, "--splits", IMAGE, "--busy-rate", "off")
        self.cluster.ok("split", table, SCRIPT)
        self.assertEqual(self.cluster.json("locate", table, SCRIPT)["start"], SCRIPT)
        reads = subprocess.Popen(
            [ROOT / "bin/regiondb", "--dir", self.cluster.dir, "import", table, "-"],
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.open(table)

        def is_hot():
            reads.stdin.write(f'{{"row":"{SCRIPT}","cells":{{"v":"1"}}}}\n'.encode() * 5000)
            return SCRIPT in self.evaluate("document.getElementById('hot').textContent")

        with reads:
            eventually(is_hot)
            self.await_text("heat", "Yellow is")
        for id in ["regions", "heat", "events"]:
            self.await_text(id, SCRIPT)
        self.await_text("tables", IMAGE)
        self.assertEqual(self.evaluate("document.querySelectorAll('body script, img').length"), 0)
        self.assertNotEqual(self.browser.title, "ran")
        self.assertEqual(self.browser.get_log("browser"), [])
        origin = self.evaluate("location.origin")
        for name in self.evaluate("performance.getEntriesByType('resource').map(e => e.name)"):
            self.assertTrue(name.startswith(origin + "/"), name)
        self.cluster.ok("drop", table, "--yes")

    def test_health_follows_the_cluster(self):
        table = self.new_table("--replicas", 1)
        self.open()
        self.await_text("health", "Healthy")
        server = self.cluster.json("locate", table, "a")["primary"]
        os.kill(self.cluster.pid(f"regionserver-{server}"), signal.SIGKILL)
        self.await_text("health", "Some rows are unavailable")
        self.await_text("health", f"Server {server} is down")
        self.cluster.daemon("start", "regionserver", "--id", server)
        self.await_text("health", "Healthy")

        active = next(m["id"] for m in self.cluster.json("status")["masters"] if m["active"])
        self.cluster.daemon("stop", "master", "--id", active)
        self.await_text("health", "does not answer")
        self.cluster.ok("wait")
        self.cluster.daemon("start", "master", "--id", active)
        self.await_text("health", "standby")
        self.cluster.ok("drop", table, "--yes")

    def test_what_is_sent_and_drawn_stays_small_with_ten_thousand_regions(self):
        table = self.new_table("--regions", 10_000, "--algorithm", "hex", "--replicas", 1)
        self.open(table)
        self.await_text("tables", "10,000 regions")
        self.await_text("regions", "00068db8")
        self.browser.find_element("css selector", "summary").click()
        self.browser.find_element("id", "row").send_keys("ffffffff")
        self.await_text("regions", self.cluster.json("locate", table, "ffffffff")["start"])
        self.assertLess(self.evaluate("document.querySelectorAll('*').length"), 3000)
        sizes = self.evaluate("performance.getEntriesByType('resource').map(e => e.transferSize)")
        self.assertTrue(10_000 < max(sizes) < 200_000, sizes)
