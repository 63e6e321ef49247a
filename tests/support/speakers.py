"""What the tests of speakers share."""

from typing import Literal

import pytest
from pydantic import BaseModel

from agora.speakers import turns
from agora.speakers.budget import Budget
from agora.speakers.choosing import choose

from support.model_mock import Models


class Ballot(BaseModel):
    vote: Literal["A", "B"]
    reason: str = ""


@pytest.fixture
def models(monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))
    with Models() as models:
        yield models


def speaker_for(machine, spec, env=None):
    return choose(machine.client(env=env), [spec]).speaker("planner")


def vote(speaker, shape=Ballot, prompt="A or B?", **options):
    return turns.take(speaker, "planner", prompt, shape, **{"budget": Budget()} | options)
