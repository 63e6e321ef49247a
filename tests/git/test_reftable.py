"""Repositories that keep their refs in the reftable format."""

import pytest


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_branches_have_their_names(machine, new_git, hashes):
    machine.env["PATH"] = f"{new_git}:{machine.env['PATH']}"
    machine.repo = machine.root / "tables"
    flags = ("--ref-format=reftable", f"--object-format={hashes}")
    machine.git("init", "-q", *flags, machine.repo, cwd=machine.root)
    machine.commit({"a.py": ""})
    names = ["feature/año", "b" * 200]
    for name in names:
        machine.write({"a.py": name}, folder := machine.worktree(name))
    ada = machine.agent("ada", cwd=folder)

    def branches():
        return [sorted(collision.branches) for collision in ada.radar().collisions]

    assert branches() == [sorted(names)]
    machine.git("update-ref", "AUTO_MERGE", "HEAD", cwd=folder)
    machine.git("switch", "-q", "-c", "renamed", cwd=folder)
    assert branches() == [["feature/año", "renamed"]]
    machine.git("pack-refs", cwd=folder)
    assert ada.roster()[0].branch == "renamed"
    machine.git("switch", "-q", "--detach", cwd=folder)
    assert branches() == [["", "feature/año"]]
    assert machine.client(env={"AGORA_SESSION": "new"}).join().handle == "main"
