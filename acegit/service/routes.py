"""The routes under /v1: playbooks, episodes and spans."""

import gzip
import hashlib
import time
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from acegit.playbook import context
from acegit.serve.bundle import write_bundle
from acegit.serve.choice import Offer, Shown, choose, in_scope, rendered, start_of
from acegit.serve.episodes import Episode
from acegit.serve.outcome import read_rating, read_trace, source_name
from acegit.serve.parts import (
    EpisodeId,
    EpisodeRequest,
    Feedback,
    Fields,
    Name,
    Part,
    ScopeName,
    Score,
    Trace,
)
from acegit.serve.spans import add_spans
from acegit.service.otlp import PROTOBUF, read_export
from acegit.service.service import Served, Service
from acegit.text import one_line

MOST_PARTS = 1000
router = APIRouter(prefix="/v1")
IdInPath = Annotated[EpisodeId, Path(alias="id")]


class StartedEpisode(BaseModel):
    id: str
    context: str
    commit: str
    bullets: tuple[str, ...]


class TraceBody(Fields):
    output: Any = Field(None, description="The answer: text, or the model client's reply.")
    messages: list[dict[str, Any]] | None = Field(None, description="OpenAI or Anthropic form.")
    source: Name | None = Field(None, description="Episodes with one source share one vote.")


class FeedbackBody(Fields):
    score: Score | None = Field(None, description="From 0 to 1; a thumb is true or false.")
    feedback: str | None = None


class Status(BaseModel):
    commit: str
    waiting: int = Field(description="Episodes that wait to be learned.")
    failing: int = Field(description="Episodes that are put off, and tried again later.")
    error: str | None = Field(description="Why one of them is put off.")
    learned: int
    skipped: int = Field(description="Episodes left out at random, because too many waited.")
    unjoined: int = Field(description="Episodes with feedback, but without a start or a trace.")
    tokens_today: int
    branch: str | None = Field(description="The remote's branch that waits for review.")
    pull_request: str | None


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def served(request: Request, name: str) -> Served:
    playbooks = service_of(request).playbooks
    if name not in playbooks:
        known = ", ".join(playbooks)
        raise HTTPException(404, f"there is no playbook {one_line(name, 60)}, only {known}")
    return playbooks[name]


@router.post("/playbooks/{name}/episodes", response_model=StartedEpisode)
def start_episode(request: Request, name: str, asked: EpisodeRequest) -> Response:
    """Return the context for a task, and record which commit and bullets it has."""
    playbook = served(request, name)
    episodes = service_of(request).episodes
    shown = choose(playbook.offer, asked)
    if not episodes.add(name, [start_of(asked, shown, time.time())]):
        shown = _shown_before(playbook, asked, _episode(request, asked.id))
    # As a `Response`, which FastAPI sends without checking it again in another thread.
    reply = StartedEpisode.model_construct(
        id=asked.id, context=shown.text, commit=shown.commit, bullets=shown.bullets
    )
    return Response(to_json(reply), media_type="application/json")


@router.put("/episodes/{id}/trace", status_code=204)
def put_trace(request: Request, episode_id: IdInPath, body: TraceBody) -> None:
    """Store what the agent did. A later trace replaces this one."""
    if body.output is None and body.messages is None:
        raise HTTPException(422, "give `output` or `messages`")
    done = read_trace(body.messages or "", body.output)
    trace = Trace(
        id=episode_id,
        time=time.time(),
        task=done.input,
        output=done.output or "",
        policy=done.policy,
        source=source_name(body.source),
    )
    _put(request, trace)


@router.put("/episodes/{id}/feedback", status_code=204)
def put_feedback(request: Request, episode_id: IdInPath, body: FeedbackBody) -> None:
    """Store how it went. A later feedback replaces this one."""
    said = read_rating(body.feedback, body.score)
    _put(request, Feedback(id=episode_id, time=time.time(), score=said.score, feedback=said.text))


@router.get("/episodes/{id}")
def get_episode(request: Request, episode_id: IdInPath) -> dict[str, Any]:
    """Return what is stored. A part that has not arrived is null."""
    fields = _episode(request, episode_id)._asdict()
    del fields["deleted"], fields["outcome_key"]
    return fields


@router.delete("/episodes/{id}")
def delete_episode(request: Request, episode_id: IdInPath) -> dict[str, int]:
    """Erase an episode. Parts that come later are refused."""
    return {"deleted": service_of(request).episodes.delete(episode=episode_id)}


class Owner(Fields):
    user: Name | None = None
    scope: ScopeName | None = None


@router.delete("/episodes")
def delete_episodes(request: Request, owner: Annotated[Owner, Query()]) -> dict[str, int]:
    """Erase the episodes of a user, of a scope, or of a user in a scope."""
    if owner.user is None and owner.scope is None:
        raise HTTPException(422, "give `user` or `scope`")
    return {"deleted": service_of(request).episodes.delete(user=owner.user, scope=owner.scope)}


@router.post("/traces")
async def export_spans(request: Request) -> Response:
    """Take OTLP spans. One with the attribute `acegit.episode` joins it, with those under it."""
    is_protobuf = request.headers.get("content-type", "").startswith(PROTOBUF)
    is_gzip = request.headers.get("content-encoding") == "gzip"
    body = await request.body()
    spans = await run_in_threadpool(read_export, body, is_protobuf=is_protobuf, is_gzip=is_gzip)
    await run_in_threadpool(add_spans, service_of(request).database, spans)
    if is_protobuf:
        return Response(media_type=PROTOBUF)
    return Response(b"{}", media_type="application/json")


@router.get("/playbooks/{name}")
def get_playbook(
    request: Request,
    name: str,
    scopes: Annotated[bool, Query(description="Add the lessons of every scope.")] = False,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """Return all that `Live` needs to choose contexts in memory. Save it as a `fallback`."""
    packed, etag = _bundle(served(request, name).offer, scopes)
    headers = {"ETag": etag, "Vary": "Accept-Encoding"}
    if etag in if_none_match:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, 200, {**headers, "Content-Encoding": "gzip"}, "application/json")
    return Response(gzip.decompress(packed), 200, headers, "application/json")


@router.post("/playbooks/{name}/parts", status_code=204)
def add_parts(
    request: Request, name: str, parts: Annotated[list[Part], Body(max_length=MOST_PARTS)]
) -> None:
    """Store a batch from `Live`, whole or not at all."""
    service_of(request).episodes.add(served(request, name).name, parts)


@router.get("/playbooks/{name}/status")
def get_status(request: Request, name: str) -> Status:
    """Say what is served, and how learning goes."""
    playbook = served(request, name)
    totals = playbook.queue.totals()
    branch, url = playbook.pull_request.status() if playbook.pull_request else (None, None)
    return Status(
        commit=playbook.offer.book.commit,
        **playbook.queue.backlog()._asdict(),
        learned=totals["learned"],
        skipped=totals["skipped"],
        unjoined=service_of(request).episodes.count_unjoined(),
        tokens_today=playbook.queue.totals_today()["tokens"],
        branch=branch,
        pull_request=url,
    )


def _put(request: Request, part: Trace | Feedback) -> None:
    if not service_of(request).episodes.add(None, [part]):
        # It is a repeat, unless the episode was deleted.
        _episode(request, part.id)


def _episode(request: Request, episode_id: str) -> Episode:
    episode = service_of(request).episodes.get(episode_id)
    if episode is None:
        raise HTTPException(404, f"there is no episode {episode_id}")
    if episode.deleted:
        raise HTTPException(410, f"episode {episode_id} was deleted")
    return episode


def _shown_before(playbook: Served, asked: EpisodeRequest, first: Episode) -> Shown:
    """Return the context that the first request with this id was given."""
    same = first.playbook, first.task, first.user, first.scope
    if same != (playbook.name, asked.task, asked.user, asked.scope):
        raise HTTPException(409, "`id`: an episode with another task, user or scope has this id")
    book = in_scope(playbook.book_at(first.commit or ""), asked.scope)
    chosen = context.choose(book, asked.task, asked.budget)
    shown = set(first.bullets)
    entries = [entry for entry in book.entries if entry.id in shown]
    return rendered(book, chosen._replace(entries=entries))


@lru_cache(maxsize=32)
def _bundle(offer: Offer, scopes: bool) -> tuple[bytes, str]:
    """Return an offer's bundle in gzip, and its ETag, which is the same on every instance."""
    bundle = write_bundle(offer, scopes=scopes)
    return gzip.compress(bundle, 6), f'"{hashlib.sha256(bundle).hexdigest()[:32]}"'
