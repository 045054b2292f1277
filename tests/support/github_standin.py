"""A local GitHub Enterprise with one repository, acme/app.

Paths, parameters, statuses and field names follow GitHub's OpenAPI description, and the rate
limits its documentation. Git is served by `git http-backend`, and wants the token too.
"""

import base64
import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "standin-token-for-tests"
REPO = {"id": 1, "full_name": "acme/app"}
FORK = {"id": 2, "full_name": "mallory/app"}
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub:
    def __init__(self, folder: Path):
        self.bare = folder / "acme" / "app.git"
        self.bare.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--initial-branch=main")
        self.git("config", "http.receivepack", "true")
        self.pulls, self.comments, self.requests = [], [], []
        self.review_comments, self.writers = [], {"ann"}
        self.resolved = set()
        """The first comment's id of each resolved thread."""
        self.user = BOT
        self.interruptions = []
        """(method, status, headers, body): each answers one API request in place of the API."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.remote = f"{self.url}/acme/app.git"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def git(self, *args):
        return subprocess.check_output(["git", "-C", self.bare, *args], text=True).strip()

    def add_pull(self, head, base="main", title="", body=None, repo=REPO):
        number = len(self.pulls) + 1
        self.pulls.append(
            {
                "number": number,
                "html_url": f"{self.url}/acme/app/pull/{number}",
                "state": "open",
                "title": title,
                "body": body,
                "merged_at": None,
                "head": {"ref": head, "sha": "0" * 40, "repo": repo},
                "base": {"ref": base, "repo": REPO},
            }
        )
        return self.pulls[-1]

    def add_comment(self, number, body, user):
        key = len(self.comments) + 1
        url = f"{self.url}/acme/app/pull/{number}#issuecomment-{key}"
        self.comments.append({"id": key, "on": number, "body": body, "user": user, "html_url": url})
        return self.comments[-1]

    def add_review_comment(self, path, body, user, reply_to=None):
        """On pull request 1."""
        key = len(self.review_comments) + 1
        comment = {"id": key, "path": path, "body": body, "user": user, "commit_id": "0" * 40}
        self.review_comments.append(comment | ({"in_reply_to_id": reply_to} if reply_to else {}))
        return self.review_comments[-1]

    def follow_branches(self):
        """GitHub keeps refs/pull/N/head at the branch's tip, and after the branch is gone."""
        tips = dict(line.split()[::-1] for line in self.git("show-ref").splitlines())
        for pull in self.pulls:
            tip = tips.get(f"refs/heads/{pull['head']['ref']}")
            if tip and tip != pull["head"]["sha"] and pull["state"] == "open":
                pull["head"]["sha"] = tip
                self.git("update-ref", f"refs/pull/{pull['number']}/head", tip)

    def answer(self, method, path, query, body):
        if body and len(body.get("body") or "") > 65536:
            return _invalid(message="body is too long (maximum is 65536 characters)")
        match method, path.removeprefix("/repos/acme/app").split("/")[1:]:
            case "GET", ["user"] if self.user is BOT:
                return 403, {}, {"message": "Resource not accessible by integration"}
            case "GET", ["user"]:
                return 200, {}, self.user
            case "GET", ["pulls"]:
                state = query.get("state", "open")
                found = [p for p in self.pulls[::-1] if state in ("all", p["state"])]
                if "head" in query:
                    found = [p for p in found if _label(p) == query["head"]]
                return self._page(path, query, found)
            case "POST", ["pulls"]:
                return self._create(body)
            case "GET" | "PATCH", ["pulls", number] if int(number) <= len(self.pulls):
                self.pulls[int(number) - 1].update(body or {})
                return 200, {}, self.pulls[int(number) - 1]
            case "GET", ["pulls", "1", "comments"]:
                return self._page(path, query, self.review_comments)
            case "POST", ["pulls", "1", "comments", key, "replies"]:
                first = self.review_comments[int(key) - 1]
                if "in_reply_to_id" not in first:
                    said = self.add_review_comment(first["path"], body["body"], self.user, int(key))
                    return 201, {}, said
            case "GET", ["collaborators", login, "permission"]:
                return 200, {}, {"permission": "write" if login in self.writers else "read"}
            case "PATCH", ["issues", "comments", key]:
                self.comments[int(key) - 1].update(body)
                return 200, {}, self.comments[int(key) - 1]
            case "GET", ["issues", number, "comments"] if int(number) <= len(self.pulls):
                return self._page(path, query, [c for c in self.comments if c["on"] == int(number)])
            case "POST", ["issues", number, "comments"] if int(number) <= len(self.pulls):
                return 201, {}, self.add_comment(int(number), body["body"], self.user)
        return 404, {}, {"message": "Not Found"}

    def threads(self, start):
        """One thread to a page."""
        ids = [c["id"] for c in self.review_comments if "in_reply_to_id" not in c]
        nodes = [
            {"isResolved": i in self.resolved, "comments": {"nodes": [{"fullDatabaseId": str(i)}]}}
            for i in ids[start : start + 1]
        ]
        page = {"hasNextPage": start + 1 < len(ids), "endCursor": str(start + 1)}
        threads = {"reviewThreads": {"nodes": nodes, "pageInfo": page}}
        return {"data": {"repository": {"pullRequest": threads}}}

    def _create(self, body):
        label = f"acme:{body['head']}"
        if any(_label(p) == label and p["state"] == "open" for p in self.pulls):
            return _invalid(message=f"A pull request already exists for {label}.")
        for side in ("head", "base"):
            if not self.git("branch", "--list", body[side]):
                return _invalid(field=side, code="invalid")
        if not self.git("rev-list", f"{body['base']}..{body['head']}"):
            return _invalid(message=f"No commits between {body['base']} and {body['head']}")
        pull = self.add_pull(body["head"], body["base"], body["title"], body["body"])
        self.follow_branches()
        return 201, {}, pull

    def _page(self, path, query, items):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{self.url}/api/v3{path}?{urlencode({**query, 'page': page + 1})}"
        links = {"Link": f'<{following}>; rel="next"'} if len(items) > size * page else {}
        return 200, links, items[size * (page - 1) : size * page]


def _label(pull):
    return f"{pull['head']['repo']['full_name'].split('/')[0]}:{pull['head']['ref']}"


def _invalid(**error):
    errors = [{"resource": "PullRequest", "code": "custom", **error}]
    return 422, {}, {"message": "Validation Failed", "errors": errors, "documentation_url": ""}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, url = self.server.github, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = self.headers.get("Authorization", "")
        if url.path.startswith("/acme/app.git/"):
            return self._git(github, url, content, given)
        github.requests.append((self.command, url.path, given))
        if not url.path.startswith(("/api/v3/", "/api/graphql")):
            return self._send(404, {}, b"<html>Not Found</html>")
        if url.path == "/api/v3/meta":
            reply = 200, {}, {"verifiable_password_authentication": False}
        elif given not in (f"Bearer {TOKEN}", f"token {TOKEN}"):
            reply = 401, {}, {"message": "Bad credentials"}
        elif url.path == "/api/graphql":
            reply = 200, {}, github.threads(int(json.loads(content)["variables"].get("after", 0)))
        elif github.interruptions and github.interruptions[0][0] == self.command:
            reply = github.interruptions.pop(0)[1:]
        else:
            body = json.loads(content) if content else None
            path = url.path.removeprefix("/api/v3")
            reply = github.answer(self.command, path, dict(parse_qsl(url.query)), body)
        headers = {"X-GitHub-Request-Id": "1", "Content-Type": "application/json", **reply[1]}
        return self._send(reply[0], headers, json.dumps(reply[2]).encode())

    do_POST = do_PATCH = do_GET

    def _git(self, github, url, content, given):
        if not base64.b64decode(given.removeprefix("Basic ")).endswith(f":{TOKEN}".encode()):
            return self._send(401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"")
        cgi = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(github.bare.parent.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=content, env=cgi)
        head, _, body = output.partition(b"\r\n\r\n")
        if url.path.endswith("git-receive-pack") and github.pulls:
            github.follow_branches()
        return self._send(200, dict(re.findall(r"([\w-]+): ([^\r]*)", head.decode())), body)

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
