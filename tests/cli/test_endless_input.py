import subprocess
import sys

import pytest

from support import AGORA, PROJECT


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        [AGORA, "mcp"],
        [AGORA, "ledger", "--verify", "-"],
        [AGORA, "ledger", "--verify", "/dev/zero"],
        [sys.executable, PROJECT / "scripts/verify_ledger.py", "-"],
    ],
)
def test_input_without_an_end_is_refused(machine, words):
    with open("/dev/zero", "rb") as endless:
        done = subprocess.run(
            ["sh", "-c", 'ulimit -d 2000000; exec "$@"', "sh", *words],
            cwd=machine.repo,
            env=machine.env,
            stdin=endless,
            capture_output=True,
            text=True,
            timeout=120,
        )

    assert done.returncode == 1
    assert " MiB" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
