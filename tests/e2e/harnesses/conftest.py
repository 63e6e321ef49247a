"""Fixtures for the real harnesses. `rig/__init__.py` says how to use them."""

import pytest

from e2e.harnesses.rig.isolation import SealedMachine, outside_interfaces
from e2e.harnesses.rig.programs import PROGRAMS


@pytest.fixture
def machine(tmp_path):
    if names := outside_interfaces():
        pytest.fail(f"A harness could reach {', '.join(names)}. Use `make test-harnesses`.")
    machine = SealedMachine(tmp_path)
    yield machine
    machine.close()


@pytest.fixture
def install(machine):
    """`install("codex")` gives that harness, with no folder trusted yet."""
    installed = []

    def install(name):
        installed.append(PROGRAMS[name](machine))
        return installed[-1]

    yield install
    for harness in installed:
        harness.close()


@pytest.fixture(params=PROGRAMS)
def harness(request, install):
    """Each harness in turn, trusting the repository.

    For some only: `@pytest.mark.parametrize("harness", ["claude", "codex"], indirect=True)`.
    """
    harness = install(request.param)
    harness.trust()
    return harness
