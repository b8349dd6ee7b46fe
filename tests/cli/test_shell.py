import os
import pathlib
import signal
import subprocess
import termios

from support import ROOT, ClusterTest, eventually, run
from terminal import Terminal


class Shell(ClusterTest):
    def open_shell(self):
        terminal = Terminal(self.addCleanup, ROOT / "bin/regiondb", "--dir", self.cluster.dir)
        self.await_prompt(terminal)
        return terminal

    def await_prompt(self, terminal):
        shown = terminal.expect("\nregiondb> ")
        eventually(lambda: not termios.tcgetattr(terminal.ours)[3] & termios.ICANON)
        return shown

    def enter(self, terminal, keys):
        terminal.type(keys + "\r")
        return self.await_prompt(terminal)

    def test_a_script_runs_with_the_shells_options_and_stops_at_a_failure(self):
        script = """\ufeff# Saved on Windows.
            create script
            put script "a b" f:q='say "hi"' f:r=\\x00
            get script absent
            regiondb get script 'a b' --timeout 100s
            put script z nofamily:q=1
            drop script --yes""".replace("\n", "\r\n")
        result = self.cluster.cli("--json", stdin=script.encode())
        self.assertEqual(result.stdout,
                         '{"row":"a b","cells":{"f:q":"say \\"hi\\"","f:r":"\\\\x00"}}\n')
        self.assertEqual(result.returncode, 1)
        self.assertIn("stopped at line 6", result.stderr)
        self.assertIn("script", self.cluster.json("list"))

    def test_a_command_cannot_swallow_the_script_or_skip_its_question(self):
        table = self.new_table()
        for first, status in [(f"import {table} -", 1), (f"drop {table}", 2)]:
            result = self.cluster.cli(stdin=f"{first}\ny\nid,v\nk,1\n".encode())
            self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(self.cluster.scan(table), {})

    def test_completion_and_history(self):
        self.cluster.ok("create", "ns:people", "--families", "info,stats")
        terminal = self.open_shell()
        self.enter(terminal, "pu\tns:\tZoë in\tname=x")
        self.assertEqual(self.cluster.scan("ns:people"), {"Zoë": {"info:name": "x"}})
        terminal.type("snap\t\t")
        terminal.expect("clone  create  delete  list  restore")
        terminal.type("\x15")
        self.enter(terminal, "incr ns:people n st\tn")
        terminal.type("\x04")
        self.assertEqual(terminal.process.wait(120), 0)

        self.assertIn("\n2\r", self.enter(self.open_shell(), "\x1b[A"))

    def test_ctrl_c_stops_the_command_and_long_work_shows_progress(self):
        table, pipe = self.new_table(), self.cluster.scratch / "pipe"
        os.mkfifo(pipe)
        terminal = self.open_shell()
        terminal.type(f"import {table} '{pipe}'\r")
        with open(pipe, "w") as feed:
            feed.write('{"row":"a","cells":{"f:v":"1"}}\n' * 100)
            feed.flush()
            terminal.expect(r"import: \d+s, 100 rows")
            terminal.type("\x03")
            self.await_prompt(terminal)
        terminal.type(f"drop {table} --yes")
        terminal.expect("--yes")
        # Only a signal that finds libedit waiting for a key ends the line.
        stat = pathlib.Path(f"/proc/{terminal.process.pid}/stat")
        eventually(lambda: stat.read_text().split()[2] == "S")
        terminal.type("\x03")
        self.await_prompt(terminal)
        self.assertIn(table, self.enter(terminal, "list"))

    def test_a_scan_into_head_ends_quietly(self):
        table = self.new_table()
        rows = "id,v\n" + "".join(f"k{i},{'v' * 100}\n" for i in range(5000))
        self.cluster.ok("import", table, "-", stdin=rows.encode())
        for command in [["scan", table], ["export", table, "-"]]:
            scan = subprocess.Popen([ROOT / "bin/regiondb", "--dir", self.cluster.dir, *command],
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                    restore_signals=False)
            with scan:
                scan.stdout.readline()
                scan.stdout.close()
                self.assertEqual((scan.stderr.read(), scan.wait()), (b"", -signal.SIGPIPE))

    def test_bash_completes_and_keeps_names_as_text(self):
        self.cluster.ok("create", "bash:t", "--families", "$(id),plain")

        def complete(typed, word):
            script = """source "$1/conf/completion.bash"; COMP_LINE=$2; COMP_POINT=${#2}
                        _regiondb "$1/bin/regiondb" "$3"; printf '%s\\n' "${COMPREPLY[@]}" """
            line = f"regiondb --dir '{self.cluster.dir}' {typed}"
            return run("bash", "-c", script, "-", ROOT, line, word).stdout.split()

        self.assertEqual(complete("des", "des"), ["describe"])
        self.assertEqual(complete("scan bash:", ""), ["t"])
        self.assertEqual(complete("scan bash:t --rev", "--rev"), ["--reverse"])
        self.assertEqual(complete("get bash:t row ", ""), [r"\$\(id\):", "plain:"])
        self.assertEqual(complete("export bash:t - --format j", "j"), ["jsonl"])
