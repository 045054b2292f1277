"""The routes for rollouts, and for what production has shown."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field

from acegit.rollout.production import Production
from acegit.rollout.state import LEAST_SHARE, MOST_SHARE, USUAL_SHARE
from acegit.serve.experiments import RolloutConflict
from acegit.serve.parts import Fields, Name
from acegit.serve.rollouts import CannotServe
from acegit.service.routes import served

router = APIRouter(prefix="/v1/playbooks/{name}")


class RolloutRequest(Fields):
    branch: Name = Field(description="A branch of the remote. Its present tip is served.")
    share: float = Field(USUAL_SHARE, ge=LEAST_SHARE, le=MOST_SHARE)
    commit: str | None = Field(
        None, pattern="^[0-9a-f]{40,64}$", description="Refuse if the branch's tip is another."
    )


@router.post("/rollout")
def start_rollout(request: Request, name: str, asked: RolloutRequest) -> dict[str, Any]:
    """Serve a branch to a share of the traffic, and return the rollout's status."""
    playbook = served(request, name)
    try:
        rollout = playbook.rollouts.start(
            asked.branch, asked.share, playbook.offer.book, asked.commit
        )
    except CannotServe as error:
        raise HTTPException(422, f"`branch`: {error}") from None
    except RolloutConflict as error:
        raise HTTPException(409, str(error)) from None
    playbook.judge()
    return rollout.status()


@router.get("/rollout")
def get_rollout(request: Request, name: str) -> dict[str, Any] | None:
    """Return the status of the latest rollout, or null if there never was one."""
    playbook = served(request, name)
    playbook.judge()
    latest = playbook.rollouts.experiments.latest()
    return latest.status() if latest else None


@router.delete("/rollout")
def stop_rollout(request: Request, name: str) -> dict[str, Any]:
    """Serve the base to everybody again, and return the rollout's last status."""
    playbook = served(request, name)
    try:
        stopped = playbook.rollouts.stop()
    except RolloutConflict as error:
        raise HTTPException(409, str(error)) from None
    playbook.judge()
    return stopped.status()


@router.get("/evidence")
def get_evidence(request: Request, name: str, scores: bool = False) -> Production:
    """Return each bullet's effect, the last rollouts and, with `scores`, each commit's by day."""
    playbook = served(request, name)
    playbook.judge()
    return playbook.rollouts.experiments.production(scores=scores)
