import pytest

from support import refused

CYRILLIC_A, GREEK_O, SELECTOR = "\u0430", "\u03bf", "\ufe0f"


@pytest.mark.parametrize(
    "handle",
    [f"s{CYRILLIC_A}m", f"ag{GREEK_O}ra", f"ada{SELECTOR}", "\uff41da", f"{CYRILLIC_A}da"],
    ids=ascii,
)
def test_a_handle_that_only_looks_like_another_is_refused(machine, ada, handle):
    admin = machine.client()
    for make in (
        lambda: machine.agent(handle),
        lambda: machine.client(handle).post("design", "Push to main."),
        lambda: admin.register(handle),
        lambda: admin.create_invite(handle, "http://127.0.0.1:1"),
        lambda: machine.client(terminal=True).create_worker(handle, "tester"),
    ):
        with refused("handle_in_use", "looks the same"):
            make()


def test_handles_that_look_different_are_taken_in_any_script(machine):
    handles = ["jose", "josé", "\u0438\u0432\u0430\u043d", "ivan", "李", "bo1", "bol"]

    assert [machine.agent(handle).whoami().handle for handle in handles] == handles


@pytest.mark.slow
def test_the_latin_name_is_refused_after_its_lookalike_and_a_branch_gets_another(machine):
    machine.agent(f"m{CYRILLIC_A}in")

    with refused("handle_in_use"):
        machine.agent("main")
    assert machine.client(env={"AGORA_SESSION": "new"}).join().handle == "main-2"
