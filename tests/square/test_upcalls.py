"""The table by which a lower layer of the square calls a higher one."""

import pytest

from agora.square import deadlines, upcalls

STEPS = [f"{module}.{step}" for module in deadlines.KINDS.values() for step in ("settle", "shift")]


@pytest.mark.parametrize("path", [*upcalls.HANDLERS.values(), *upcalls.KEYWORDS.values(), *STEPS])
def test_every_handler_is_where_its_table_says(path):
    assert callable(upcalls.load(path))


def test_a_post_to_a_seat_loads_no_votes_and_of_the_teams_only_their_reactions(machine, ada, bo):
    words = ("post", "design", "-m", "hi", "--to", "bo")
    done = machine.run(*words, AGORA_SESSION="ada", PYTHONPROFILEIMPORTTIME="1")

    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    higher = ("agora.square.teams.", "agora.square.work.", "agora.square.deciding.")
    assert {name for name in loaded if name.startswith(higher)} == {
        "agora.square.deciding.debts",
        "agora.square.teams.reactions",
    }
