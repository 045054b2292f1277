"""Pull requests and their comments. Gitea's API follows GitHub's closely enough for one client."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import quote

from acegit.review.forge.address import Address
from acegit.review.forge.http import Api, ForgeError, send
from acegit.review.forge.tokens import find_token, is_github_cloud, runs_on
from acegit.store.git.command import Git

_OTHERS = ("gitlab.com", "bitbucket.org", "dev.azure.com", "ssh.dev.azure.com", "git.sr.ht")
# A CI job's token may not ask who it is. On GitHub, it writes as a user of the type Bot.
_CI_LOGINS = ("gitea-actions", "forgejo-actions")
_WRITERS = ("write", "admin", "owner")
_SECONDS_TO_NOTICE = 60
# GitHub's REST API does not say which threads are resolved.
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}
"""


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    body: str
    base: str
    branch: str
    """Empty if the branch is in a fork."""
    open: bool
    merged: bool


@dataclass(frozen=True)
class ReviewComment:
    """A comment on a file of a pull request."""

    id: int
    author: str
    by_bot: bool
    body: str
    path: str
    commit: str
    thread: tuple[Any, ...]
    """On GitHub, the first comment's id. On Gitea, the path and the new and old line."""
    resolved: bool = False
    hunk: str = ""
    """The diff, down to the line that it is about."""


class Forge:
    def __init__(self, api: Api, address: Address, *, github: bool) -> None:
        self._api, self._github = api, github
        self._owner, self._name = address.owner, address.name
        self._repo = f"/repos/{quote(address.owner)}/{quote(address.name)}"
        self._page = {"per_page": 100} if github else {"limit": 50}

    @classmethod
    def at(cls, git: Git, address: Address) -> "Forge | None":
        """Return the forge at this address, or None if it is not GitHub, Gitea or Forgejo."""
        root = api_root(address)
        if root is None:
            return None
        github = not root.endswith("/api/v1")
        return cls(Api(root, find_token(git, address, github=github)), address, github=github)

    def pull(self, number: int) -> Pull:
        return _pull(self._api.call("GET", f"{self._repo}/pulls/{number}"))

    def open_pulls(self, **filters: str) -> Iterator[Pull]:
        query = {"state": "open", **self._page, **filters}
        path = f"{self._repo}/pulls"
        try:
            yield from map(_pull, self._api.pages(path, query))
        except ForgeError as error:
            if error.status != 404:
                raise
            self._await_first_push()
            yield from map(_pull, self._api.pages(path, query))

    def open_pull_of(self, branch: str) -> Pull | None:
        # Gitea ignores the filter, and a fork may have a branch of the same name.
        pulls = self.open_pulls(head=f"{self._owner}:{branch}")
        return next((pull for pull in pulls if pull.branch == branch), None)

    def has_had_pull(self, branch: str) -> bool:
        """Whether the branch has a pull request, be it open, merged or closed."""
        query = {"state": "all", "head": f"{self._owner}:{branch}", **self._page}
        pulls = map(_pull, self._api.pages(f"{self._repo}/pulls", query))
        return any(pull.branch == branch for pull in pulls)

    def create(self, branch: str, base: str, title: str, body: str) -> Pull | None:
        """Open a pull request. Returns None if the branch has an open one already."""
        fields = {"head": branch, "base": base, "title": title, "body": body}
        try:
            return _pull(self._api.call("POST", f"{self._repo}/pulls", fields))
        except ForgeError as error:
            if error.status in (409, 422) and "already exists" in str(error):
                return None
            raise

    def update(self, pull: Pull, title: str, body: str) -> Pull:
        fields = {"title": title, "body": body}
        return _pull(self._api.call("PATCH", f"{self._repo}/pulls/{pull.number}", fields))

    def keep_comment(self, number: int, mark: str, text: str) -> str:
        """Rewrites our comment that begins with `mark`, or adds it. Returns its address."""
        path, body = f"{self._repo}/issues/{number}/comments", f"{mark}\n{text}"
        marked = [c for c in self._api.pages(path, self._page) if c["body"].startswith(mark)]
        # Anybody can write the mark, and would then be able to edit "the review".
        ours = next((c for c in marked if self.is_us(_login(c), bot=_by_bot(c))), None)
        if ours is None:
            ours = self._api.call("POST", path, {"body": body})
        elif ours["body"].strip() != body.strip():
            self._api.call("PATCH", f"{self._repo}/issues/comments/{ours['id']}", {"body": body})
        return str(ours["html_url"])

    def review_comments(self, number: int) -> list[ReviewComment]:
        """Return the submitted comments on the pull request's files, oldest first."""
        path = f"{self._repo}/pulls/{number}"
        if self._github:
            found = list(self._api.pages(f"{path}/comments", self._page))
        else:
            found = [
                comment
                for review in self._gitea_reviews(path)
                if review["comments_count"] and review["state"] != "PENDING"
                for comment in self._api.call("GET", f"{path}/reviews/{review['id']}/comments")
            ]
        return [self._review_comment(data) for data in sorted(found, key=lambda c: c["id"])]

    def resolved_threads(self, number: int) -> set[tuple[Any, ...]]:
        """Return GitHub's resolved threads. Gitea says so on each comment instead."""
        resolved: set[tuple[Any, ...]] = set()
        if not self._github:
            return resolved
        variables: dict[str, object] = {"owner": self._owner, "name": self._name, "number": number}
        while True:
            data = self._api.graphql(_THREADS, variables)
            threads = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                if thread["isResolved"]:
                    for first in thread["comments"]["nodes"]:
                        resolved.add((int(first["fullDatabaseId"]),))
            if not threads["pageInfo"]["hasNextPage"]:
                return resolved
            variables["after"] = threads["pageInfo"]["endCursor"]

    def reply(self, number: int, comment: ReviewComment, text: str) -> None:
        path = f"{self._repo}/pulls/{number}"
        if self._github:
            self._api.call("POST", f"{path}/comments/{comment.thread[0]}/replies", {"body": text})
            return
        # Gitea has no call for a reply, but shows the comments on one line as one thread.
        place = dict(zip(("path", "new_position", "old_position"), comment.thread, strict=True))
        review = {"event": "COMMENT", "commit_id": comment.commit}
        self._api.call("POST", f"{path}/reviews", {**review, "comments": [{**place, "body": text}]})

    def may_write(self, login: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            return bool(login) and self._api.call("GET", path)["permission"] in _WRITERS
        except ForgeError as error:
            if error.status == 403 and not self._github:
                raise ForgeError(
                    f"Gitea does not say whether {login} may write here; "
                    "use the token of one of the repository's administrators"
                ) from None
            if error.status != 404:
                raise
            return False

    def is_us(self, login: str, *, bot: bool) -> bool:
        """Whether the token writes as this user."""
        return bot if self._login is None else login == self._login

    @cached_property
    def _login(self) -> str | None:
        """The token's user, or None if the token may not ask."""
        try:
            return str(self._api.call("GET", "/user")["login"])
        except ForgeError as error:
            if error.status not in (401, 403, 404):
                raise
            return None

    def _gitea_reviews(self, path: str) -> Iterator[Any]:
        # This list has no links to further pages.
        for page in count(1):
            reviews = self._api.call("GET", f"{path}/reviews?limit=50&page={page}")
            if not reviews:
                return
            yield from reviews

    def _review_comment(self, data: Any) -> ReviewComment:
        thread: tuple[Any, ...]
        if self._github:
            thread = (data.get("in_reply_to_id") or data["id"],)
        else:
            thread = (data["path"], data["position"], data["original_position"])
        return ReviewComment(
            id=data["id"],
            author=_login(data),
            by_bot=_by_bot(data),
            body=data["body"],
            path=data["path"],
            commit=data["commit_id"],
            thread=thread,
            resolved=bool(data.get("resolver")),
            hunk=data.get("diff_hunk") or "",
        )

    def _await_first_push(self) -> None:
        """Gitea notes a push in the background, and an empty repository has no pull requests."""
        for _ in range(_SECONDS_TO_NOTICE):
            if not self._api.call("GET", self._repo).get("empty"):
                return
            time.sleep(1)


def _login(comment: Any) -> str:
    return str((comment["user"] or {}).get("login", ""))


def _by_bot(comment: Any) -> bool:
    return _login(comment) in _CI_LOGINS or (comment["user"] or {}).get("type") == "Bot"


def api_root(address: Address) -> str | None:
    """Return the address of the host's API. An unknown host is asked, without a token."""
    if is_github_cloud(address):
        return f"https://api.{address.host}"
    given = os.environ.get("GITHUB_API_URL")
    if given and runs_on(address):
        return given.rstrip("/")
    if address.host in _OTHERS:
        return None
    reply = send("GET", f"{address.root}/api/v1/version")
    said = reply.data if isinstance(reply.data, dict) else {}
    if "version" in said or "signed in" in str(said.get("message")):
        return f"{address.root}/api/v1"
    reply = send("GET", f"{address.root}/api/v3/meta")
    if any(header.lower().startswith("x-github-") for header in reply.headers):
        return f"{address.root}/api/v3"
    return None


def _pull(data: Any) -> Pull:
    head, base = data["head"], data["base"]
    ours = head["repo"] and head["repo"]["id"] == base["repo"]["id"]
    return Pull(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data["body"] or "",
        base=base["ref"],
        branch=head["ref"] if ours else "",
        open=data["state"] == "open",
        merged=bool(data["merged_at"]),
    )
