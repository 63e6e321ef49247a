"""What a recap tells a newcomer."""

import pytest

from agora.cli.help import spell
from agora.square.sessions.recap import recap
from agora.views import people
from agora.views import recap as recap_view

pytestmark = pytest.mark.scenario


def test_a_newcomer_hears_of_the_person_ready_tasks_and_public_talk(machine, ada, person, clock):
    ada.post("design", "Stale.")
    clock.advance(hours=25)
    first = ada.create_task("Add the login form")
    ada.create_task("Not yet", parents=[first.number])
    ada.post("design", "Sessions move to Redis.")
    ada.claim("a.py")
    ada.create_thread("hush", private=True)
    ada.post("hush", "Secret.")
    newcomer = machine.agent("new")
    ada.invite_to_thread("hush", ["new"])

    said = recap_view.text(newcomer.call(recap), spell)

    assert "The person: sam." in said
    assert "unread message: agora inbox --unread" in said
    assert said.splitlines()[-3:-1] == [
        'Ready task 1: "Add the login form"',
        'ada said in design#2: "Sessions move to Redis."',
    ]
    assert said.splitlines()[-1].startswith("[end ")
    assert not any(word in said for word in ("Stale", "Not yet", "Secret"))
    assert "The person: sam." in people.identity(newcomer.whoami(), 0)
