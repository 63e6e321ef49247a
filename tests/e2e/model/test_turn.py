"""The plumbing on a real model. What a model of this size says is not judged."""

from typing import Literal

from pydantic import BaseModel, Field

from agora.speakers.budget import Budget
from agora.speakers.choosing import choose
from agora.speakers.turns import Answer, take


class Ballot(BaseModel):
    choice: Literal["postgres", "sqlite"]
    reason: str = Field(min_length=1, max_length=120)


def test_a_checked_turn_is_sent_back_once_and_paid_for_twice(machine, real_model):
    speaker = choose(machine.client(env=real_model.env), [real_model.spec]).speaker("planner")
    budget, faults = Budget(3, 5000), [[], ["Give another reason."]]

    answer = take(
        speaker,
        "planner",
        "Should a small shop keep its orders in postgres or sqlite?",
        Ballot,
        check=lambda ballot: faults.pop(),
        budget=budget,
    )

    assert isinstance(answer, Answer), str(answer)
    assert (answer.model, answer.usage.calls, answer.usage.estimated) == ("custom:smol", 2, 0)
    assert budget.spent == answer.usage
    assert speaker.constrained
