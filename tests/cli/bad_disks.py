"""A cluster whose region servers can be given the faults of bench/bad_disk.cc."""
import os

from support import BUILD, Cluster, eventually

FAULTS = ["write .wal full", "write .wal error", "write .wal torn", "sync .wal error",
          "write .ldb full", "write .ldb error", "write .ldb torn", "sync .ldb error",
          "read .ldb error", "read .ldb flip"]


class BadDisks(Cluster):
    def script(self, name, *arguments, env=None):
        return super().script(name, *arguments, env={
            **os.environ, "LD_PRELOAD": BUILD / "bin/libbad-disk.so",
            "REGIONDB_DISK_FAULTS": self.scratch})

    def order_of(self, server):
        return self.scratch / str(self.pid(f"regionserver-{server}"))

    def spoil(self, server, fault):
        """Returns a file that exists once the fault has struck."""
        draft = self.scratch / "order"
        draft.write_text(fault)
        return draft.replace(self.order_of(server)).with_suffix(".struck")

    def mend(self, server):
        self.order_of(server).unlink(missing_ok=True)

    def await_sound(self):
        eventually(lambda: self.cli("check").returncode == 0)
