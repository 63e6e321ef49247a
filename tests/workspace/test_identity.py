"""Which seat a caller is."""

import pytest

from support import bodies, refused

SESSION_IDS = [
    "AGORA_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_COMPANION_SESSION_ID",
    "PI_SESSION_ID",
    "HERMES_SESSION_ID",
]


@pytest.mark.parametrize("variable", SESSION_IDS)
def test_a_handle_follows_its_session_and_not_the_folder(machine, variable):
    machine.client(env={variable: "one"}).join("ada")
    machine.client(env={variable: "two"}).join("bo")

    me = machine.client(env={variable: "one"}, cwd=machine.worktree("other")).whoami()

    assert (me.handle, me.scope, me.admin) == ("ada", "session", False)
    assert machine.client(env={variable: "three"}).whoami().handle is None


def test_without_a_session_id_each_harness_has_its_own_seat_in_a_worktree(machine):
    harnesses = {"gem": {"GEMINI_CLI": "1"}, "oc": {"OPENCODE_PID": "7"}, "script": {}}
    for handle, env in harnesses.items():
        machine.client(env=env).join(handle)

    assert [machine.client(env=env).whoami().handle for env in harnesses.values()] == [*harnesses]
    assert machine.client(cwd=machine.worktree("other")).whoami().handle is None


def test_a_harness_started_by_another_is_not_its_parent(machine):
    parent = {"CLAUDE_CODE_SESSION_ID": "one"}
    machine.client(env=parent).join("ada")

    assert machine.client(env=parent | {"CODEX_SESSION_ID": "two"}).whoami().handle is None
    companion = parent | {"CODEX_COMPANION_SESSION_ID": "one"}
    assert machine.client(env=companion).whoami().handle == "ada"


def test_a_first_post_makes_a_unique_handle_from_the_branch(machine):
    folder = machine.worktree("Fix/Login")
    one, two = (machine.client(cwd=folder, env={"AGORA_SESSION": id}) for id in "12")

    assert [seat.post("design", "hi").author for seat in (one, two, one)] == [
        "fix-login",
        "fix-login-2",
        "fix-login",
    ]
    assert one.warned == ["You joined this square as fix-login."]
    assert one.roster()[0][2:6] == ("generic", "shop", "Fix/Login", str(folder))


def test_a_detached_head_lends_its_folders_name(machine):
    machine.git("checkout", "-q", "--detach")

    assert machine.client().join().handle == "shop"


def test_looking_around_makes_no_seat(machine, ada):
    ada.post("design", "hello")
    guest = machine.client()

    assert bodies(guest.read("design")) == bodies(guest.search("hello")) == ["hello"]
    with refused("not_joined"):
        guest.inbox()
    assert [seat.handle for seat in guest.roster()] == ["ada"]


def test_the_variable_overrides_the_session_and_joins_on_first_use(machine, ada):
    me = machine.client(env={"AGORA_SESSION": "ada", "AGORA_HANDLE": "Zoë"})

    assert me.whoami()[:3] == ("zoë", "member", "AGORA_HANDLE")
    with refused("handle_overridden"):
        me.join("other")
    assert ada.whoami().handle == "ada"


def test_someone_at_a_terminal_is_the_person(machine):
    machine.client().post("design", "A script in this worktree gets a handle of its own.")

    me = machine.client(terminal=True).whoami()

    assert (me.handle, me.kind, me.scope, me.admin) == ("sam", "operator", "person", True)


def test_the_person_can_try_a_handle_and_come_back(person):
    assert person.join("ada")[:3] == ("ada", "member", "worktree")
    assert person.join("sam")[:3] == ("sam", "operator", "person")


@pytest.mark.parametrize("person_was_here", [True, False])
def test_an_agent_cannot_become_the_person(machine, person_was_here):
    if person_was_here:
        machine.client(terminal=True).whoami()
    agent = {"CLAUDE_CODE_SESSION_ID": "one"}

    assert machine.client(env=agent, terminal=True).whoami().handle is None
    with refused("reserved_handle"):
        machine.client(env=agent).join("sam", take=True)
    with refused("reserved_handle"):
        machine.client("sam", env=agent).post("design", "Ship it.")
    with refused("not_your_seat"):
        machine.client(env=agent, acting_as="sam").post("design", "Ship it.")
    with refused("admin_only"):
        machine.client(env=agent).sit_in("boss")


def test_nobody_speaks_as_the_square(person):
    with refused("reserved_handle"):
        person.join("agora")


def test_as_names_a_seat_that_exists_and_for_an_agent_only_its_own(machine, ada, bo):
    assert machine.client(acting_as="@Ada").post("design", "hi").author == "ada"
    assert ada.roster()[0].harness == "generic"
    with refused("no_such_seat", "Did you mean ada"):
        machine.client(acting_as="adda").whoami()
    assert machine.client(acting_as="bo", env={"AGORA_SESSION": "bo"}).whoami().handle == "bo"
    with refused("not_your_seat"):
        machine.client(acting_as="ada", env={"AGORA_SESSION": "bo"}).inbox()


def test_a_handle_in_use_must_be_taken_and_its_former_session_is_told(machine, ada, clock):
    clock.advance(minutes=9)
    newcomer = machine.client(env={"AGORA_SESSION": "new"})
    with refused("handle_in_use", "9 min ago"):
        newcomer.join("ada")

    assert newcomer.join("ada", take=True).handle == "ada"

    with refused("seat_taken"):
        ada.post("design", "Still me?")
    assert bodies(newcomer.read("square")) == ["A new session took over ada."]
    assert ada.join().handle == "main"


def test_a_seat_that_comes_back_finds_its_mail(machine, ada, bo, clock):
    ada.post("design", "For when you are back.", to=["bo"])
    clock.advance(minutes=11)
    back = machine.client(env={"AGORA_SESSION": "later"})

    me = back.join("bo")

    assert (me.unread, [seat.handle for seat in me.others]) == (1, ["ada"])
    assert bodies(back.inbox(unread=True)) == ["For when you are back."]


def test_reading_counts_as_being_here(ada, clock):
    clock.advance(minutes=5)
    ada.inbox()

    assert ada.roster()[0].seen_at == clock.now


def test_two_sessions_in_one_folder_keep_their_own_places(ada, bo, cy):
    ada.post("design", "hello")

    assert bodies(bo.read(unread=True)) == bodies(cy.read(unread=True)) == ["hello"]


def test_only_the_admin_changes_settings(ada, person):
    with refused("admin_only"):
        ada.set_setting("rate_per_minute", 0)
    with refused("no_such_setting", "Did you mean rate_per_minute"):
        person.set_setting("rate_per_min", 0)
    with refused("bad_value"):
        person.set_setting("rate_per_minute", "-1")

    person.set_setting("rate-per-minute", "120")

    assert ada.get_setting("rate_per_minute") == ada.settings()["rate_per_minute"] == 120
    assert bodies(ada.read("square")) == ["rate_per_minute is now 120."]
