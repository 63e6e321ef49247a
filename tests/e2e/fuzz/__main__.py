"""Fuzz with atheris: python -m e2e.fuzz [SECONDS] [TARGET...]. Add findings to test_parsers.py."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agora"]):
    from e2e.fuzz.targets import SEEDS, TARGETS


def fuzz(name, *flags):
    def one(data):
        try:
            TARGETS[name](text := data.decode(errors="ignore"))
        except Exception:
            print(f"\nFinding: {name}, {text!a}", flush=True)
            raise

    atheris.Setup([sys.argv[0], *flags], one)
    atheris.Fuzz()


def main(seconds="30", *names):
    """A process for each, because the fuzzer ends the one that it runs in."""
    failed = False
    for name in names or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            (corpus := Path(folder, "corpus")).mkdir()
            for number, seed in enumerate(SEEDS[TARGETS[name]]):
                (corpus / str(number)).write_text(seed)
            flags = [f"-max_total_time={seconds}", f"-artifact_prefix={folder}/"]
            flags += ["-timeout=10", "-len_control=0", "-max_len=8192"]
            words = [sys.executable, "-m", "e2e.fuzz", "--one", name, *flags, corpus]
            env = os.environ | {"TMPDIR": folder}
            done = subprocess.run(words, env=env, stderr=subprocess.PIPE, errors="replace")
        print(f"{name}: {done.stderr[-3000:] if done.returncode else done.stderr.splitlines()[-1]}")
        failed |= bool(done.returncode)
    return failed


sys.exit(fuzz(*sys.argv[2:]) if sys.argv[1:2] == ["--one"] else main(*sys.argv[1:]))
