"""The parts of GitHub's API that the forum uses: issues, their comments and their labels."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

from agora.refusal import Refusal
from agora.shipping.github.client import Api, Comment, Issue, Label, read
from agora.shipping.github.hosts import REPOSITORY
from agora.text import quoted

_LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { body lastEditedAt } }
}"""


class Event(BaseModel):
    event: str
    created_at: datetime
    login: str = Field("ghost", validation_alias=AliasPath("actor", "login"))
    label: Label | None = None


class Edit(BaseModel):
    body: str = Field(validation_alias=AliasPath("data", "repository", "issue", "body"))
    at: datetime | None = Field(
        validation_alias=AliasPath("data", "repository", "issue", "lastEditedAt")
    )


class GitHub(Api):
    def issues(self, **filters: str) -> list[Issue]:
        """List the issues, oldest first, without the pull requests that GitHub lists among them."""
        found = self.all(f"{self.url}/issues", Issue, sort="created", direction="asc", **filters)
        return [issue for issue in found if issue.pull_request is None]

    def comments(self, number: int) -> list[Comment]:
        return self.all(f"{self.url}/issues/{number}/comments", Comment)

    def events(self, number: int) -> list[Event]:
        return self.all(f"{self.url}/issues/{number}/events", Event)

    def last_edit(self, number: int) -> Edit:
        """Fetch an issue's body and the time of its last edit, which only GraphQL gives."""
        owner, name = self.repository.split("/")
        query = {"query": _LAST_EDIT, "variables": {"owner": owner, "name": name, "number": number}}
        url = f"{self.api.removesuffix('/v3')}/graphql"  # Enterprise Server's REST is /api/v3
        return read(self.send("POST", url, query), Edit)

    def open_issue(self, title: str, body: str) -> Issue:
        return read(self.send("POST", f"{self.url}/issues", {"title": title, "body": body}), Issue)

    def comment(self, number: int, body: str) -> None:
        self.send("POST", f"{self.url}/issues/{number}/comments", {"body": body})

    def close_issue(self, number: int) -> None:
        done = {"state": "closed", "state_reason": "completed"}
        self.send("PATCH", f"{self.url}/issues/{number}", done)


def checked_repository(name: str) -> str:
    """Return the name if it has the form `owner/name`, and refuse otherwise.

    It becomes part of a path, and may come from a site's index.
    """
    if not REPOSITORY.fullmatch(name):
        fact = f"{quoted(name)} does not name a repository on GitHub."
        raise Refusal("no_repository", fact, 'Put repository = "owner/name" in forum.toml.')
    return name
