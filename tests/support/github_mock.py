"""GitHub on loopback: the parts of its REST and GraphQL documentation that Agora relies on.

This has the issues. `github_pulls.py` adds pull requests, and a repository behind them.
"""

import json
import re
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Lock, Thread
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from agora.forum.thread_file import timestamp

REPOSITORY = "town/forum"
TOKEN = "dummy-token"
PAGE = 3  # fewer than GitHub's hundred, so that every list is paged
# By role: the legacy `permission` that GitHub reports beside it.
PERMISSIONS = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read"}


class GitHub:
    """`failures` holds (method and part of a path, status, headers, message), each served once.

    `statuses` has the status of each of the `requests`, and `tokens` what each was signed with.
    """

    def __init__(self, url):
        self.url = url
        self.env = {"GITHUB_API_URL": url, "GITHUB_TOKEN": TOKEN}
        self.links_to = url
        self.issues, self.comments, self.events, self.edits = {}, {}, {}, {}
        self.roles = {"mo": "maintain", "tri": "triage"}
        self.requests, self.statuses, self.tokens, self.failures = [], [], [], []
        self.page, self.ids = PAGE, count(100)
        self.time = 1_790_000_000

    def open(self, body, login="owl", **fields):
        number = len(self.issues) + 1
        self.issues[number] = {
            "number": number,
            "html_url": f"https://github.test/{REPOSITORY}/issues/{number}",
            "title": "A title",
            "body": body,
            "user": {"login": login},
            "state": "open",
            "state_reason": None,
            "labels": [],
            "comments": 0,
        } | fields
        self.comments[number], self.events[number] = [], []
        return number

    def say(self, number, body, login="owl"):
        issue = self.issues[number]
        issue["comments"] += 1
        url = f"{issue['html_url']}#issuecomment-{issue['comments']}"
        self.comments[number].append(self._written(url, body, login))
        return self.comments[number][-1]

    def _written(self, url, body, login):
        """A member of the organisation is a MEMBER whatever their rights in the repository."""
        user = login and {"login": login}
        said = {"id": next(self.ids), "html_url": url, "body": body, "user": user}
        return said | {"author_association": "MEMBER"}

    def label(self, number, login="mo", name="accepted"):
        self.issues[number]["labels"] = [{"name": name}]
        event = {"event": "labeled", "actor": {"login": login}, "label": {"name": name}}
        self.events[number].append(event | {"created_at": self._tick()})
        self.events[number].append(
            {"event": "subscribed", "actor": None, "created_at": self._tick()}
        )

    def edit(self, number, body):
        self.issues[number]["body"], self.edits[number] = body, self._tick()

    def answers(self, number):
        return [c["body"] for c in self.comments[number] if c["user"]["login"].endswith("[bot]")]

    def writes(self):
        return [r for r in self.requests if not r.startswith(("GET", "POST /graphql"))]

    def serve(self, method, target, headers, body):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        self.requests.append(request := f"{method} {path}")
        self.tokens.append(headers["Authorization"])
        status, extra, data = self._answer(request, query, headers, body)
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        if (method, status) == ("GET", 200):
            extra = extra | {"ETag": f'W/"{sha256(content).hexdigest()}"'}
            if headers["If-None-Match"] == extra["ETag"]:
                status, extra, content = 304, {"ETag": extra["ETag"]}, b""
        self.statuses.append(status)
        return status, extra, content

    def _answer(self, request, query, headers, body):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if self.failures and re.search(self.failures[0][0], request):
            _, status, extra, message = self.failures.pop(0)
            return status, extra, message if isinstance(message, dict) else {"message": message}
        if request == "POST /graphql":
            number = body["variables"]["number"]
            known = {"body": self.issues[number]["body"], "lastEditedAt": self.edits.get(number)}
            asked = {key: value for key, value in known.items() if key in body["query"]}
            return 200, {}, {"data": {"repository": {"issue": asked}}}
        method, path = request.split(" ")
        words = (method, *path.removeprefix(f"/repos/{REPOSITORY}/").split("/"))
        return self._route(words, path, query, body)

    def _route(self, words, path, query, body):
        match words:
            case "GET", "issues", n if int(n) in self.issues:
                return 200, {}, self.issues[int(n)]
            case "GET", "issues":
                return self._page(path, query, self._listed(query))
            case "POST", "issues":
                return 201, {}, self.issues[self.open(body["body"], title=body["title"])]
            case "GET", "issues", n, "comments" | "events" as kind if int(n) in self.issues:
                return self._page(path, query, getattr(self, kind)[int(n)])
            case "POST", "issues", n, "comments" if self.issues[int(n)].get("locked"):
                return 403, {}, {"message": "Unable to create comment because issue is locked."}
            case "POST", "issues", n, "comments":
                return 201, {}, self.say(int(n), body["body"], "github-actions[bot]")
            case "PATCH", "issues", n:
                self.issues[int(n)] |= body
                return 200, {}, self.issues[int(n)]
            case "GET", "collaborators", login, "permission" if "[" not in unquote(login):
                role = self.roles.get(login, "read")
                return 200, {}, {"permission": PERMISSIONS.get(role, "read"), "role_name": role}
        return 404, {}, {"message": "Not Found"}

    def _listed(self, query):
        return [
            issue
            for issue in self.issues.values()
            if query.get("state", "open") in ("all", issue["state"])
            and ("labels" not in query or {"name": query["labels"]} in issue["labels"])
        ]

    def _page(self, path, query, items):
        page = int(query.get("page", 1))
        size = min(self.page, int(query.get("per_page", 30)))
        last = -(-len(items) // size)
        pages = {"next": page + 1, "last": last} if page < last else {"first": 1}
        links = (
            f'<{self.links_to}{path}?{urlencode(query | {"page": n})}>; rel="{rel}"'
            for rel, n in pages.items()
        )
        return 200, {"Link": ", ".join(links)}, items[(page - 1) * size : page * size]

    def _tick(self):
        self.time += 60
        return timestamp(self.time)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        with self.server.lock:
            status, headers, content = self.server.github.serve(
                self.command, self.path, self.headers, json.loads(sent or "null")
            )
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@contextmanager
def running(kind=GitHub):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.github, server.lock = kind(f"http://127.0.0.1:{server.server_port}"), Lock()
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.github
        finally:
            server.shutdown()
