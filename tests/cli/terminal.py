"""A program on a terminal of its own."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, cleanup, *command):
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)], stdin=theirs, stdout=theirs, stderr=theirs,
            env={**os.environ, "TERM": "dumb", "LC_ALL": "C"})
        os.close(theirs)
        self.unread = b""
        cleanup(self.process.wait)
        cleanup(self.process.kill)
        cleanup(os.close, self.ours)

    def type(self, text):
        os.write(self.ours, text.encode())

    def expect(self, pattern):
        """Reads through the next match, and returns all that it read."""
        deadline = time.monotonic() + 120
        while not (match := re.search(pattern.encode(), self.unread)):
            left = deadline - time.monotonic()
            assert left > 0, f"no {pattern!r} in {self.unread!r}"
            if select.select([self.ours], [], [], left)[0]:
                self.unread += os.read(self.ours, 65536)
        read, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return read.decode()
