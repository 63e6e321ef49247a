"""The parts of GitHub's API that concern a pull request."""

from pydantic import AliasPath, BaseModel, Field

from agora.shipping.github.client import Api, Comment, read

_COMMIT = r"^[0-9a-f]{40,64}$"


class Side(BaseModel):
    """A pull request's head or base. A fork that was deleted has no `repository`."""

    ref: str
    sha: str = Field(pattern=_COMMIT)
    repository: int | None = Field(None, validation_alias=AliasPath("repo", "id"))


class Pull(Comment):
    """Until it is merged, `merge_commit_sha` is only GitHub's trial. A list omits `mergeable`."""

    number: int
    state: str
    head: Side
    base: Side
    merged_at: str | None = None
    merge_commit_sha: str | None = Field(None, pattern=_COMMIT)
    mergeable: bool | None = None


class Remark(Comment):
    """A comment on the whole pull request."""

    id: int


class LineComment(Remark):
    """`line` is missing once a later commit has changed that line."""

    path: str
    diff_hunk: str
    line: int | None = None
    original_line: int | None = None
    pull_request_review_id: int | None = None


class Review(Remark):
    state: str


class Output(BaseModel):
    title: str | None = None
    summary: str | None = None


class CheckRun(BaseModel):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    output: Output = Output()
    app: str = Field("", validation_alias=AliasPath("app", "slug"))


class Status(BaseModel):
    id: int
    state: str
    context: str
    description: str | None = None
    target_url: str | None = None


class Pulls(Api):
    def pull(self, number: int) -> Pull:
        return self.get(f"{self.url}/pulls/{number}", Pull)

    def open_from(self, branch: str) -> Pull | None:
        """Find the open pull request of one of this repository's own branches."""
        head = f"{self.repository.partition('/')[0]}:{branch}"
        for pull in self.all(f"{self.url}/pulls", Pull, state="open", head=head):
            if (pull.head.ref, pull.head.repository) == (branch, pull.base.repository):
                return pull
        return None

    def create(self, branch: str, base: str, title: str, body: str) -> Pull:
        given = {"head": branch, "base": base, "title": title, "body": body}
        return read(self.send("POST", f"{self.url}/pulls", given), Pull)

    def set_body(self, number: int, body: str) -> None:
        self.send("PATCH", f"{self.url}/pulls/{number}", {"body": body})

    def remarks(self, number: int) -> list[Remark]:
        return self.all(f"{self.url}/issues/{number}/comments", Remark)

    def line_comments(self, number: int) -> list[LineComment]:
        return self.all(f"{self.url}/pulls/{number}/comments", LineComment)

    def reviews(self, number: int) -> list[Review]:
        return self.all(f"{self.url}/pulls/{number}/reviews", Review)

    def check_runs(self, commit: str) -> list[CheckRun]:
        """List the latest run of each check."""
        return self.all(f"{self.url}/commits/{commit}/check-runs", CheckRun, "check_runs")

    def statuses(self, commit: str) -> list[Status]:
        """List the latest status of each context, which is how other services report."""
        return self.all(f"{self.url}/commits/{commit}/status", Status, "statuses")

    def log(self, run: CheckRun, most: int) -> bytes:
        """Fetch the end of a check's log. Only Actions has one, whose job has its check's id."""
        if run.app != "github-actions":
            return b""
        return self.tail(f"{self.url}/actions/jobs/{run.id}/logs", most)
