"""What a merge would destroy without a word from git: ignored files, and folders behind links."""

import os
import shutil
import tempfile
from collections.abc import Collection

from agora.git.command import Git
from agora.git.trees import Scratch
from agora.system import folders

LINK = "120000"


def stray_links(git: Git, base: str, tree: str) -> list[str]:
    """The links that are new in `tree` and leave the checkout, or stand for an ignored folder.

    `git` stands in a checkout of that tree. A pattern such as `data/` does not match a link, so git
    would commit it, and a merge would then put it in the place of the real folder.
    """
    fields = git("diff-tree", "-r", "-z", "--no-renames", base, tree).split("\0")[:-1]
    pairs = zip(fields[::2], fields[1::2], strict=True)
    links = {path: facts.split()[3] for facts, path in pairs if facts.split()[1] == LINK}
    if not links:
        return []
    ignored = _ignored_as_folders(git, links)
    return [
        path
        for path, blob in links.items()
        if path in ignored or _leaves(git.folder, path, git("cat-file", "blob", blob))
    ]


def without_stray_links(scratch: Scratch, base: str, commit: str) -> tuple[str, list[str]]:
    """The commit with each stray link's path as it is in `base`, and those paths."""
    if not (stray := stray_links(scratch.git, base, commit)):
        return commit, []
    index = os.path.join(tempfile.mkdtemp(dir=scratch.folder), "index")
    git = scratch.git_in(scratch.repository.worktree, GIT_INDEX_FILE=index)
    git("read-tree", commit)
    git("--literal-pathspecs", "reset", "--quiet", base, "--", *stray)
    return scratch.commit(git("write-tree"), commit), stray


def overwritten(checkout: Git, commit: str) -> list[str]:
    """A checkout's ignored files that `git merge` of this commit would replace.

    Git heeds --no-overwrite-ignore only in a fast-forward. The merge is made from objects first,
    since a rename or a conflict can write a file that neither side has added.
    """
    if head := checkout.ask("rev-parse", "--verify", "--quiet", "HEAD"):
        done = checkout.run(
            "merge-tree", "--write-tree", "--allow-unrelated-histories", head, commit
        )
        if not done.stdout:
            raise checkout.failure("merge-tree", done)
        commit = done.stdout.split()[0].decode()
    before = head or checkout("mktree")
    fields = checkout("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AT", before, commit)
    entries = fields.split("\0")[:-1]
    in_the_way = {}
    for facts, path in zip(entries[::2], entries[1::2], strict=True):
        for above in folders.parents([path]):  # a file or a link, where a folder is to be
            if folders.stamp(os.path.join(checkout.folder, above)):
                in_the_way[above] = ""
                break
        else:
            found = folders.stamp(os.path.join(checkout.folder, path))
            if found or (found == () and facts.split()[1] != "160000"):
                in_the_way[path] = facts.split()[3]
    if not in_the_way:
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = {path.rstrip("/") for path in checkout(*listing).split("\0")[:-1]}
    around = folders.parents(ignored)
    return sorted(
        path
        for path, blob in in_the_way.items()
        if (path in around or not ignored.isdisjoint({path, *folders.parents([path])}))
        and checkout.ask("hash-object", "--", path) != blob
    )


def _leaves(top: str, path: str, target: str) -> bool:
    leads = os.path.join(top, os.path.dirname(path), target)
    # An absolute link leaves every checkout but this one, and so does one by way of its name.
    climbs = os.path.normpath(os.path.join(os.path.dirname(path), target)).split("/")[0] == ".."
    return os.path.isabs(target) or climbs or not folders.within(os.path.realpath(leads), top)


def _ignored_as_folders(git: Git, paths: Collection[str]) -> set[str]:
    """Git does not take a link for a folder, so it is asked in a model that has real ones."""
    git_dir = git("rev-parse", "--absolute-git-dir")
    with tempfile.TemporaryDirectory(prefix="agora-") as model:
        for path in paths:
            os.makedirs(os.path.join(model, path), exist_ok=True)
        for folder in {"", *folders.parents(paths)}:
            if os.path.isfile(rules := os.path.join(git.folder, folder, ".gitignore")):
                shutil.copyfile(rules, os.path.join(model, folder, ".gitignore"))
        env = {name: value for name, value in git.env.items() if not name.endswith("_PATHSPECS")}
        asking = type(git)(model, env, GIT_DIR=git_dir, GIT_WORK_TREE=model)
        named = "".join(f"./{path}\0" for path in paths)
        found = asking.run("check-ignore", "--no-index", "-z", "--stdin", input=named).stdout
    return {os.fsdecode(path)[2:] for path in found.split(b"\0")}
