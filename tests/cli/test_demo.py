"""`agora demo`, as a newcomer runs it."""

import pytest

pytestmark = pytest.mark.slow


def assert_in_order(told, *steps):
    for step in steps:
        assert step in told
        told = told[told.index(step) :]


def test_two_agents_conflict_is_resolved_and_landed(machine):
    (scratch := machine.root / "scratch").mkdir()

    told = machine.run("demo", TMPDIR=str(scratch)).stdout

    assert_in_order(
        told,
        "scripted agents: no model runs",
        "ada holds auth.py",
        "L1 (sessions by ada) waits for the person",
        "L2 (checkout by bo) waits for the person",
        "L1 (sessions by ada) landed on main",
        "L2 (checkout by bo) landed on main",
        "Agora resolved conflicts in cart.py",
        "def total(prices, tax=0, postage=0):",
        "The repository is gone again",
    )
    assert not list(scratch.iterdir())


def test_with_an_old_git_it_leaves_out_the_landing_and_says_so(machine, old_git):
    told = machine.run("demo", PATH=f"{old_git}:{machine.env['PATH']}").stdout

    assert "agora land" not in told
    assert_in_order(told, "That needs git 2.38", "agora debate", "The repository is gone again")
