"""What the server does for every form: it says which field is wrong, and stores a retry once."""

import pytest

from support.web_client import Site

pytestmark = [pytest.mark.scenario, pytest.mark.local]


@pytest.fixture
def site(machine):
    return Site(machine)


def test_a_refusal_names_the_field_that_it_is_about(site, person, ada):
    sam = site.visit(person)
    sam.do("create-thread", name="plans", private="on")

    def blamed(action, **fields):
        return sam.send(action, **fields).json["error"]["fields"]

    assert blamed("/do/kick?handle=ada", reason="Loud", ttl="soon") == ["ttl"]
    assert blamed("create-thread", name="a b", purpose="a") == ["name"]
    assert blamed("create-thread", name="Plans", purpose="More") == ["name"]
    assert blamed("/do/invite?thread=plans", handles="adda") == ["handles"]
    assert blamed("/do/post?thread=plans", body=" ") == ["body"]
    assert blamed("/do/post?thread=plans", body="a" * 70_000, type="ask") == ["body"]
    assert blamed("/do/cancel-task?number=9", body="Too late.") == []


def test_a_retry_key_is_the_seats_whatever_the_login(site, person, ada, bo):
    for client in (person, person, bo):
        site.visit(client).do("post", thread="design", body="Hi.", headers={"Idempotency-Key": "1"})

    assert [message.author for message in ada.read("design").messages] == ["sam", "bo"]
