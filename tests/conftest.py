import os
import signal

import pytest
from hypothesis import settings

from support import ALL, Machine, memory, tool_folder
from support.postgres import postgres as postgres
from support.replay import WAYS, HubMachine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A run in the background ignores Ctrl-C, and the processes that the tests interrupt would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


def is_quick(config):
    """A plain `make test`. A file or a folder that is named runs whole, and on the disk."""
    return not ALL and config.args_source != config.ArgsSource.ARGS


def pytest_configure(config):
    if is_quick(config) and memory():  # every post is synced, and the tests would wait for that
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", memory())


def pytest_generate_tests(metafunc):
    """A test marked `scenario` runs once for each way to a square that its other marks allow."""
    marked = metafunc.definition.get_closest_marker
    if marked("scenario") and not marked("sqlite") and "machine" in metafunc.fixturenames:
        chosen = [way for way in WAYS if not ("hub" in way and marked("local"))]
        metafunc.parametrize("way", chosen)


def pytest_collection_modifyitems(config, items):
    if is_quick(config):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


def is_slow(item):
    way = item.callspec.params.get("way") if hasattr(item, "callspec") else None
    return item.get_closest_marker("slow") or "postgres" in item.fixturenames or way in WAYS[1:]


@pytest.fixture
def way():
    return "local"


@pytest.fixture
def machine(tmp_path, way, request):
    machine = (HubMachine if "hub" in way else Machine)(tmp_path)
    if "postgres" in way:
        request.getfixturevalue("postgres").hold(machine)
    if "hub" in way:
        machine.serve()
    yield machine
    machine.close()


@pytest.fixture
def old_git():
    """The folder that holds git 2.34. Put it first on a machine's PATH."""
    return tool_folder("old-git") / "bin"


@pytest.fixture
def new_git():
    """The folder that holds a git with the reftable format. Put it first on a machine's PATH."""
    return tool_folder("new-git") / "bin"


@pytest.fixture
def clock(machine):
    return machine.clock


@pytest.fixture
def ada(machine):
    return machine.agent("ada")


@pytest.fixture
def bo(machine):
    return machine.agent("bo")


@pytest.fixture
def cy(machine):
    return machine.agent("cy")


@pytest.fixture
def person(machine):
    """Sam, at a terminal outside any harness: the operator and the admin."""
    client = machine.client(terminal=True)
    client.whoami()
    return client


@pytest.fixture
def unlimited(machine):
    machine.client().set_setting("rate_per_minute", 0)
