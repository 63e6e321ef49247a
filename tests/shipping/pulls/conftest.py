import pytest

from agora.shipping.pulls.following import Poller

from support.github_pulls import hosting
from support.landings import agent_on, with_check


@pytest.fixture
def github(machine):
    with hosting(machine) as github:
        yield github


@pytest.fixture
def configure(machine, github):
    """Approve a check and these keys, and push that. Gives the count of checks."""

    def configure(**keys):
        checks = with_check(machine, **{"land": "pr"} | keys)
        github.publish()
        return checks

    return configure


@pytest.fixture
def author(machine, configure):
    """Ada, whose branch `one` is pull request 1, for task 1."""
    configure()
    ada = agent_on(machine, "ada", "one")
    ada.take_task(ada.create_task("Add one").number)
    ada.claim("one")
    ada.land()
    return ada


@pytest.fixture
def poll(machine, github, way):
    """One poll by a caller that has no seat, unless a hub needs one. Gives its faults."""
    poller, client = Poller(), machine.agent("watcher") if "hub" in way else machine.client()

    def poll():
        return poller.poll(client)

    poll.poller = poller
    yield poll
    poller.close()
