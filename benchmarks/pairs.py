"""Land each pair of a repository's branches with `agora land`, and count the outcomes.

All happens in a throw-away clone. The commands get a temporary HOME, and of the caller's variables
only PATH. Exit 1 if a landing was wrong.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import textwrap
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agora import Agora, Refusal
from agora.git.command import Git
from agora.system import commands

TRUNK = "pairs-trunk"
BY_GIT, RESOLVED = "merged by git alone", "resolved and landed"
OUTCOMES = (BY_GIT, RESOLVED, "conflict", "failed")


class Outcome(NamedTuple):
    """How a landing ended. `commit` is the trunk's if it landed, and `reason` is Agora's text."""

    kind: str
    commit: str
    reason: str


class Clone:
    """A throw-away clone, whose trunk is not checked out and is reset for each landing."""

    def __init__(self, root: Path, repository: str, base: str, branches: list[str]) -> None:
        self.folder = root / "clone"
        self.log = root / "checks.log"
        self.env = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.git = Git(str(self.folder), self.env)
        (root / "home").mkdir()
        self.log.touch()
        source = Git(repository, self.env)
        self.base, *tips = (_commit(source, name) for name in (base, *branches))
        source("clone", "--quiet", "--shared", "--no-checkout", ".", str(self.folder))
        self.git("remote", "remove", "origin")
        self.git("checkout", "--quiet", "--force", "--detach", self.base)
        for branch, tip in zip((TRUNK, *branches), (self.base, *tips), strict=True):
            self.git("update-ref", f"refs/heads/{branch}", tip)

    def trust(self, check: str, seconds: int) -> None:
        """Approve the check. Its file is never committed, so the trees are the branches' own."""
        counted = f"echo run >> {shlex.quote(str(self.log))}; {check}"
        keys = {"trunk": TRUNK, "check": counted, "time_limit": f"{seconds}s"}
        lines = (f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in keys.items())
        (self.folder / ".agora.toml").write_text("".join(lines))
        with Agora(cwd=self.folder, env=self.env, terminal=False) as admin:
            admin.set_setting("rate_per_minute", 0)
            admin.trust()

    def land(self, branch: str, onto: str) -> Outcome:
        self.git("update-ref", f"refs/heads/{TRUNK}", onto)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "agora", "land", "--json", branch],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if not (landings := json.loads(done.stdout or "{}").get("landings")):
            return Outcome("refused", "", done.stdout + done.stderr)
        (landing,) = landings
        if landing["state"] != "landed":
            return Outcome(landing["state"], "", landing["reason"])
        return Outcome(RESOLVED if landing["resolved"] else BY_GIT, landing["commit"], "")

    def verify(self, command: str, commit: str, branch: str, seconds: int) -> str:
        """Run a command on a clean checkout of the commit. Gives its failure, or nothing."""
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "-ffdxq")
        env = self.env | {"BRANCH": branch, "BASE": self.base}
        done = commands.run(["sh", "-c", command], str(self.folder), env, limit=seconds)
        return f"{branch}: exit {done.exit_code}\n{done.output}" if done.exit_code else ""


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.pairs", description=__doc__)
    parser.add_argument("repository", metavar="REPOSITORY", help="a folder; it is only read")
    parser.add_argument("branches", nargs="+", metavar="BRANCH")
    parser.add_argument("--base", required=True, metavar="REV", help="where the trunk starts")
    parser.add_argument("--check", required=True, metavar="CMD", help="the queue's check")
    parser.add_argument(
        "--verify",
        metavar="CMD",
        help="runs on each landed tree, once for each of its branches, with $BRANCH and $BASE",
    )
    parser.add_argument("--seconds", type=int, default=600, help="the time limit of one command")
    parser.add_argument("--verbose", action="store_true", help="say why a landing went wrong")
    args = parser.parse_intermixed_args()
    args.branches = list(dict.fromkeys(args.branches))
    with TemporaryDirectory(prefix="agora-pairs-") as root:
        try:
            clone = Clone(Path(root).resolve(), args.repository, args.base, args.branches)
            clone.trust(args.check, args.seconds)
        except Refusal as refusal:
            parser.error(refusal.message)
        return compare(clone, args)


def compare(clone: Clone, args: argparse.Namespace) -> int:
    """Print each outcome and then the counts. A pair's first branch lands only once, alone."""

    def attempt(onto: str, *branches: str) -> tuple[Outcome, bool]:
        """Land the last of the branches. Also gives whether `--verify` failed for any of them."""
        outcome = clone.land(branches[-1], onto)
        asked = branches if outcome.commit and args.verify else ()
        results = (clone.verify(args.verify, outcome.commit, each, args.seconds) for each in asked)
        failures = "\n".join(filter(None, results))
        print(f"{' + '.join(branches)}: {outcome.kind}{', WRONG' * bool(failures)}", flush=True)
        if (why := outcome.reason or failures) and (args.verbose or outcome.kind == "refused"):
            print(textwrap.indent(why.rstrip(), "    "), flush=True)
        return outcome, bool(failures)

    alone = {}
    for branch in args.branches:
        outcome, is_wrong = attempt(clone.base, branch)
        if outcome.commit and not is_wrong:
            alone[branch] = outcome.commit
    counts, wrong = Counter(dict.fromkeys(OUTCOMES, 0)), 0
    for first, second in combinations(alone, 2):
        outcome, is_wrong = attempt(alone[first], first, second)
        counts[outcome.kind] += 1
        wrong += is_wrong
    print(f"\nbranches that pass alone: {len(alone)} of {len(args.branches)}")
    print(f"pairs: {counts.total()}")
    for kind, count in counts.items():
        print(f"{kind}: {count}")
    print(f"wrong landings: {wrong if args.verify else 'not verified'}")
    print(f"runs of the check: {len(clone.log.read_text().split())}")
    return int(bool(wrong))


def _commit(git: Git, name: str) -> str:
    if not (found := git.ask("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")):
        raise Refusal("no_such_branch", f"{git.folder} has no commit {name}.", "")
    return found


if __name__ == "__main__":
    sys.exit(main())
