"""Put a playbook's bullets together with those of the layers below it."""

from collections.abc import Iterable, Mapping, Sequence

from acegit.playbook.bullet import DEFAULT_SECTION, Bullet
from acegit.text import fingerprint, normalise


class Layer:
    """The bullets that one playbook hands to those on top of it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.bullets: list[Bullet] = []
        self.owners: dict[str, str] = {}
        """By id, the title of the layer that the bullet belongs to."""
        self._by_text: dict[bytes, list[Bullet]] = {}

    def add(self, bullet: Bullet, owner: str) -> None:
        self.bullets.append(bullet)
        self.owners[bullet.id] = owner
        self._by_text.setdefault(fingerprint(bullet.content), []).append(bullet)

    def repeated_by(self, above: Iterable[Bullet]) -> set[str]:
        """Return the ids of the unpinned bullets that add nothing to those above."""
        ids = set()
        for higher in above:
            for bullet in self._by_text.get(fingerprint(higher.content), ()):
                if not bullet.pinned and _says_the_same(bullet, higher):
                    ids.add(bullet.id)
        return ids


def _says_the_same(bullet: Bullet, higher: Bullet) -> bool:
    # A heading or a path may be part of a rule.
    if bullet.section not in (higher.section, DEFAULT_SECTION) or bullet.globs != higher.globs:
        return False
    return normalise(bullet.content) == normalise(higher.content)


def inherit(
    own: Mapping[str, Bullet], below: Sequence[Layer]
) -> tuple[dict[str, Bullet], dict[str, str]]:
    """Return all the bullets by id, and the owner of each inherited one, lowest layer first.

    A text is served once, by the highest layer that has it. An inherited bullet whose id is taken,
    as after two imports, gets its playbook's name in front.
    """
    bullets = dict(own)
    owners: dict[str, str] = {}
    for layer in reversed(below):
        repeated = layer.repeated_by(bullets.values())
        taken = {}
        for bullet in layer.bullets:
            if bullet.id in repeated:
                continue
            free_id = bullet.id
            while free_id in bullets:
                free_id = f"{layer.name}-{free_id}"
            bullets[free_id] = bullet if free_id == bullet.id else bullet._replace(id=free_id)
            taken[free_id] = layer.owners[bullet.id]
        owners = taken | owners
    return bullets, owners
