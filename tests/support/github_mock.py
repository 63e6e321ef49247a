"""GitHub on loopback: the parts of its REST and GraphQL documentation that the forum relies on."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from agora.forum.thread_file import timestamp

REPOSITORY = "town/forum"
TOKEN = "dummy-token"
PAGE = 3  # fewer than GitHub's hundred, so that every list is paged
# By role: the legacy `permission` that GitHub reports beside it.
PERMISSIONS = {"admin": "admin", "maintain": "write", "triage": "read"}


class GitHub:
    """`failures` holds (method and part of a path, status, headers, message), each served once."""

    def __init__(self, url):
        self.url = url
        self.env = {"GITHUB_API_URL": url, "GITHUB_TOKEN": TOKEN}
        self.links_to = url
        self.issues, self.comments, self.events, self.edits = {}, {}, {}, {}
        self.roles = {"mo": "maintain", "tri": "triage"}
        self.requests, self.failures = [], []
        self.time = 1_790_000_000

    def open(self, body, login="owl", **fields):
        number = len(self.issues) + 1
        self.issues[number] = {
            "number": number,
            "html_url": f"https://github.test/{REPOSITORY}/issues/{number}",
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
        self.comments[number].append({"html_url": url, "body": body, "user": {"login": login}})
        return self.comments[number][-1]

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
        match method, *path.removeprefix(f"/repos/{REPOSITORY}/").split("/"):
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
        last = -(-len(items) // PAGE)
        pages = {"next": page + 1, "last": last} if page < last else {"first": 1}
        links = (
            f'<{self.links_to}{path}?{urlencode(query | {"page": n})}>; rel="{rel}"'
            for rel, n in pages.items()
        )
        return 200, {"Link": ", ".join(links)}, items[(page - 1) * PAGE : page * PAGE]

    def _tick(self):
        self.time += 60
        return timestamp(self.time)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, headers, data = self.server.github.serve(
            self.command, self.path, self.headers, json.loads(sent or "null")
        )
        content = json.dumps(data).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@contextmanager
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.github = GitHub(f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.github
        finally:
            server.shutdown()
