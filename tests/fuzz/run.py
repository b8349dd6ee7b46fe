"""Runs the fuzz targets, each from its seeds and from what has been found before.

Usage: bin/sanitize.sh fuzz [--seconds N] [--jobs J] [TARGET]...

An input that fails is left in the build's fuzz folder. Once it is mended, keep it in found/.
"""
import argparse
import concurrent.futures
import os
import pathlib
import subprocess
import sys
import tempfile

from seeds import SEEDS
from support import BUILD

HERE = pathlib.Path(__file__).resolve().parent


def fuzz(target, seconds):
    """With no seconds, it tries each input once, which needs no libFuzzer."""
    with tempfile.TemporaryDirectory() as scratch:
        seeds = pathlib.Path(scratch, "seeds")
        seeds.mkdir()
        found = [path.read_bytes() for path in sorted(HERE.glob(f"found/{target}-*"))]
        for number, seed in enumerate([*SEEDS[target](), *found]):
            (seeds / f"{number:04}").write_bytes(seed)
        arguments = sorted(seeds.iterdir())
        if seconds:
            corpus = BUILD / "fuzz" / target
            corpus.mkdir(parents=True, exist_ok=True)
            arguments = [f"-max_total_time={seconds}", "-timeout=60", "-malloc_limit_mb=512",
                         "-max_len=4096", "-print_final_stats=1", f"-artifact_prefix={corpus}-",
                         corpus, seeds]
        result = subprocess.run(
            [BUILD / "bin/regiondb-fuzz", *arguments], capture_output=True, text=True,
            errors="replace", env={**os.environ, "REGIONDB_FUZZ_TARGET": target, "TMPDIR": scratch})
    lines = result.stderr.splitlines()
    shown = lines[-100:] if result.returncode else [line for line in lines if "DONE" in line]
    print(f"{target}: {'FAILED' if result.returncode else 'ok'}", *shown, sep="\n", flush=True)
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("targets", nargs="*", default=list(SEEDS))
    arguments = parser.parse_args()
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda target: fuzz(target, arguments.seconds), arguments.targets))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
