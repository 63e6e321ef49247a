import pytest

from support.agents import Day


@pytest.fixture
def day(machine):
    day = Day(machine)
    yield day
    day.close()
