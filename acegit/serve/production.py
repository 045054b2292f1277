"""Fetch what production has shown: from a service, or from the episodes of this clone."""

from acegit.rollout.production import Production
from acegit.store.store import Store


def production_of(store: Store, url: str | None, *, scores: bool = False) -> Production:
    # Imported here: most clones serve nobody, and `why` must stay fast in them.
    if url:
        from acegit.serve.service_rollouts import ServiceRollouts

        return ServiceRollouts(url, store.name).production(scores=scores)
    if not (store.git.state / "queue").exists():
        return Production()
    from acegit.serve.clone_rollouts import CloneRollouts

    return CloneRollouts(store).production(scores=scores)
