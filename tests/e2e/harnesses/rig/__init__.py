"""Real coding agents, driven by a scripted model. Run with `make test-harnesses`.

    def test_a_message_arrives_in_mid_turn(harness, bo):
        harness.run("Work.", shell("true"), lambda: bo.post("main", "Stop!"), shell("true"))
        assert harness.model.heard("Stop!") == 2

The fixture `harness` is each program in turn; `install(name)` gives one, or several side by side.
`steps` has what a script can hold, `model` what a test can ask afterwards, `harness` how to
run and resume, `terminal` the interactive sessions, and `programs` what is particular to each.
"""

from .steps import call, limit, say, shell, tool, write, write_all

__all__ = ["call", "limit", "say", "shell", "tool", "write", "write_all"]
