"""A repository with a counted check, and agents on branches of it."""

APP = "def greet(name):\n    return name\n"


def with_check(machine, files=(), **keys):
    """Approve a check that fails on a file `bad`, or on `left` with `right`. Gives its count."""
    log = machine.root / "checks.log"
    log.touch()
    check = (
        f"git rev-parse HEAD^{{tree}} >> {log}; "
        "if [ -e bad ] || [ -e left -a -e right ]; then echo 'test_shop FAILED'; exit 1; fi"
    )
    machine.commit({"app.py": APP, ".gitignore": "*.local\n", **dict(files)})
    machine.trust(**{"check": check} | keys)
    return lambda: len(log.read_text().split())


def branch(machine, name, files=None):
    """A worktree with one commit, of a file with its name unless others are given."""
    folder = machine.worktree(name)
    machine.commit(files or {name: f"{name}\n"}, folder)
    return folder


def agent_on(machine, handle, name, files=None):
    return machine.agent(handle, cwd=branch(machine, name, files))


def git(machine, *words, cwd=None):
    return machine.git(*words, cwd=cwd).stdout.strip()


def states(found):
    return {each.branch: each.state for each in found.landings}


def mail(seat):
    return [m.body for m in seat.inbox(unread=True).messages]
