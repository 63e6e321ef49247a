"""The mock's pull requests, over a real bare repository whose trunk is protected."""

from contextlib import contextmanager

from support import github_mock
from support.github_mock import REPOSITORY, GitHub
from support.landings import git

REMOTE = f"https://github.test/{REPOSITORY}.git"
PROTECTION = """#!/bin/sh
while read -r old new ref; do
  [ -n "$BY_GITHUB" ] && continue
  [ "$ref" = refs/heads/main ] && echo "GH006: Protected branch update failed for $ref." && exit 1
done
exit 0
"""


class Storage(GitHub):
    """The other host, from which a signed address serves a log."""

    def _answer(self, request, query, headers, body):
        log = self.logs.get(request.rpartition("/")[2])
        return (200, {}, log.encode()) if log else (404, {}, b"BlobNotFound")


class Hosting(GitHub):
    """`theirs` is a clone in which reviewers push, and in which merges are made."""

    def host(self, machine, storage):
        self.machine, self.storage, storage.logs = machine, storage, {}
        self.pulls, self.reviews, self.lines, self.runs, self.contexts = {}, {}, {}, {}, {}
        self.bare, self.theirs = machine.root / "hosted.git", machine.root / "theirs"
        machine.env |= self.env
        machine.git("init", "-q", "--bare", self.bare)
        machine.git("config", "--global", f"url.{self.bare}.insteadOf", REMOTE)
        machine.git("remote", "add", "origin", REMOTE)
        self.publish()
        machine.git("clone", "-q", REMOTE, self.theirs)
        (hook := self.bare / "hooks/pre-receive").write_text(PROTECTION)
        hook.chmod(0o755)

    def publish(self):
        """Push the machine's trunk, as an admin can."""
        self.machine.git("push", "-q", "origin", "main", BY_GITHUB="1")

    def tip(self, branch):
        listing = ("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")
        return git(self.machine, *listing, cwd=self.bare)

    def files(self, branch):
        return git(self.machine, "ls-tree", "--name-only", branch, cwd=self.bare).split()

    def push(self, branch, files, start=None):
        """Somebody else commits on a branch."""
        self._checkout(branch, start)
        self.machine.commit(files, self.theirs)
        self._git("push", "-q", "origin", branch)

    def rewrite(self, branch, *words):
        """Somebody else runs git on a branch, and pushes that by force."""
        self._checkout(branch)
        self._git(*words)
        self._git("push", "-q", "--force", "origin", branch)

    def merge(self, number, method="squash", *, delete=True):
        pull = self.pull(number)
        head, base = pull["head"], pull["base"]["ref"]
        self._checkout(base)
        if method == "merge":
            self._git("merge", "--no-ff", "-m", f"Merge pull request #{number}", head["sha"])
        elif method == "squash":
            self._git("merge", "--squash", head["sha"])
            self._git("commit", "-m", f"{pull['title']} (#{number})")
        else:
            self._git("checkout", "-q", "--detach", head["sha"])
            self._git("rebase", "--force-rebase", base)
        self._git("push", "-q", "origin", f"HEAD:refs/heads/{base}")
        pull |= {"state": "closed", "merged": True, "merged_at": self._tick(), "mergeable": None}
        pull["merge_commit_sha"] = self.tip(base)
        if delete:
            self._git("push", "-q", "origin", f":{head['ref']}")

    def pull(self, number):
        """Like GitHub, it follows the branch while it is open, and keeps a ref of its own to it."""
        pull = self.pulls[number]
        tip = pull["state"] == "open" and self.tip(pull["head"]["ref"])
        if tip and tip != pull["head"]["sha"]:
            pull["head"]["sha"] = tip
            self.machine.git("update-ref", f"refs/pull/{number}/head", tip, cwd=self.bare)
        return pull

    def open_pull(self, head, base="main", title="By hand", body=None):
        number = self.open(body, pull_request={})
        url = self.issues[number]["html_url"] = f"https://github.test/{REPOSITORY}/pull/{number}"
        self.pulls[number] = {
            "number": number,
            "html_url": url,
            "state": "open",
            "title": title,
            "body": body,
            "user": {"login": "mo"},
            "head": {"ref": head, "sha": "", "repo": {"id": 1}},
            "base": {"ref": base, "sha": self.tip(base), "repo": {"id": 1}},
            "merged": False,
            "merged_at": None,
            "mergeable": None,
            "merge_commit_sha": "f" * 40,  # GitHub's trial merge
        }
        self.reviews[number], self.lines[number] = [], []
        return number

    def review(self, number, state, body="", login="mo", lines=()):
        url = self.pulls[number]["html_url"]
        review = self._written(f"{url}#pullrequestreview", body, login) | {"state": state}
        self.reviews[number].append(review)
        for path, line, text in lines:
            place = {"path": path, "line": line, "original_line": line}
            place |= {"diff_hunk": "@@ -0,0 +1 @@\n+x = 1", "pull_request_review_id": review["id"]}
            self.lines[number].append(self._written(f"{url}#discussion_r", text, login) | place)
        return review

    def check(self, number, name, conclusion, log=None, app="github-actions", summary=None):
        """A new run of a check takes the place of the last."""
        id, commit = next(self.ids), self.pull(number)["head"]["sha"]
        self.runs.setdefault(commit, {})[name] = {
            "id": id,
            "name": name,
            "head_sha": commit,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": f"https://github.test/{REPOSITORY}/actions/runs/1/job/{id}",
            "output": {"title": None, "summary": summary, "text": None},
            "app": {"slug": app},
        }
        self.storage.logs[str(id)] = log

    def status(self, number, context, state, description=None):
        said = {"id": next(self.ids), "state": state, "context": context}
        said |= {"description": description, "target_url": None}
        self.contexts.setdefault(self.pull(number)["head"]["sha"], {})[context] = said

    def _route(self, words, path, query, body):
        match words:
            case "GET", "pulls":
                return self._page(path, query, self._open_from(query["head"]))
            case "POST", "pulls":
                return self._create(body)
            case "GET", "pulls", n if int(n) in self.pulls:
                return 200, {}, self.pull(int(n))
            case "PATCH", "pulls", n:
                self.pulls[int(n)] |= body
                return 200, {}, self.pull(int(n))
            case "GET", "pulls", n, "reviews":
                return self._page(path, query, self.reviews[int(n)])
            case "GET", "pulls", n, "comments":
                return self._page(path, query, self.lines[int(n)])
            case "GET", "commits", commit, "check-runs":
                return self._wrapped(path, query, "check_runs", self.runs.get(commit, {}))
            case "GET", "commits", commit, "status":
                return self._wrapped(path, query, "statuses", self.contexts.get(commit, {}))
            case "GET", "actions", "jobs", id, "logs":
                return 302, {"Location": f"{self.storage.url}/logs/{id}?sig=signed"}, b""
        return super()._route(words, path, query, body)

    def _open_from(self, head):
        owner = REPOSITORY.partition("/")[0]
        return [
            {key: value for key, value in pull.items() if key not in ("merged", "mergeable")}
            for pull in map(self.pull, self.pulls)
            if pull["state"] == "open" and f"{owner}:{pull['head']['ref']}" == head
        ]

    def _create(self, given):
        head, base, name = given["head"], given["base"], f"town:{given['head']}"
        if not self.tip(head):
            error = {"field": "head", "code": "invalid"}
        elif self._open_from(name):
            error = {"code": "custom", "message": f"A pull request already exists for {name}."}
        elif not git(self.machine, "rev-list", f"{base}..{head}", cwd=self.bare):
            error = {"code": "custom", "message": f"No commits between {base} and {head}"}
        elif len(given["body"]) > 65536:
            error = {"code": "custom", "message": "body is too long (maximum is 65536 characters)"}
        else:
            return 201, {}, self.pull(self.open_pull(**given))
        return 422, {}, {"message": "Validation Failed", "errors": [error]}

    def _wrapped(self, path, query, key, items):
        status, headers, page = self._page(path, query, list(items.values()))
        return status, headers, {"total_count": len(items), key: page}

    def _checkout(self, branch, start=None):
        self._git("fetch", "-q")
        self._git("checkout", "-q", "-B", branch, f"origin/{start or branch}")

    def _git(self, *words):
        self.machine.git(*words, cwd=self.theirs, BY_GITHUB="1", GIT_COMMITTER_NAME="GitHub")


@contextmanager
def hosting(machine):
    """Put the machine's repository on the mock. Call it before the first client is made."""
    with github_mock.running(Hosting) as github, github_mock.running(Storage) as storage:
        github.host(machine, storage)
        yield github
