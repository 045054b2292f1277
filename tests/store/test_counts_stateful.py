"""Random histories against a model of the counts: no vote is lost, and none counts twice.

The model knows nothing of folds or packs. A branch is a set of votes, each for a lesson, and the
counts of all the bullets that say one lesson must add up to that lesson's votes.
"""

import os
import random
from collections import Counter

import pytest

from acegit import Playbook
from acegit.text import normalise
from tests.support.deltas import add, vote

SEEDS = int(os.environ.get("ACEGIT_SEEDS", "4"))
STEPS = 35


class World:
    def __init__(self, repo, seed):
        self.repo, self.random = repo, random.Random(seed)
        self.book = Playbook.open(repo.path)
        # Branch to {commit: its votes}, and the commits that a branch has reverted.
        self.cast, self.reverted = {"main": {}}, {"main": set()}
        self.removed_lessons = set()
        self.loose, self.only_votes = set(), set()
        self.on, self.serial = "main", 0
        repo.write("playbooks/demo/playbook.yaml", "refine: {min_harmful: 100000}\n")
        repo.commit()

    def apply(self):
        living = self.book.bullets()
        chosen = self.random.sample(living, min(len(living), 2))
        votes = [
            (b, self.random.choice(("helpful", "harmful")), self.random.randint(1, 9))
            for b in chosen
        ]
        # Few lessons, so that branches often learn the same one.
        adds = [add(f"Lesson {self.random.randrange(5)}")] * (self.random.random() < 0.6)
        done = self.book.apply({"operations": [*adds, *(vote(b.id, c, n) for b, c, n in votes)]})
        if done.commit:
            self.cast[self.on][done.commit] = [(normalise(b.content), c, n) for b, c, n in votes]
            self.loose.add(done.commit)
            self.only_votes.update([] if done.added else [done.commit])

    def branch(self):
        self.serial += 1
        name = f"b{self.serial}"
        self.repo.git("checkout", "-qb", name, "main")
        self.cast[name], self.reverted[name] = dict(self.cast["main"]), set(self.reverted["main"])
        self.on = name

    def switch(self, name=None):
        self.on = name or self.random.choice(sorted(self.cast))
        self.repo.git("checkout", "-q", self.on)

    def merge(self):
        others = sorted(set(self.cast) - {"main"})
        if not others:
            return
        name, way = self.random.choice(others), self.random.randrange(4)
        self.switch("main")
        if way == 0:
            self.repo.git("merge", "--no-edit", name)
        elif way == 1:
            self.repo.git("merge", "--squash", name)
            self.repo.git("commit", "-q", "--allow-empty", "-m", "Squashed by a forge")
        else:
            self.repo.ace("merge", name, *["--squash"] * (way == 3))
        self.cast["main"] |= self.cast.pop(name)
        self.reverted["main"] |= self.reverted.pop(name)

    def revert(self):
        candidates = [
            c for c in self.cast[self.on] if c in self.only_votes - self.reverted[self.on]
        ]
        if candidates:
            commit = self.random.choice(candidates)
            if commit in self.loose and self.random.random() < 0.5:
                self.repo.git("revert", "--no-edit", commit)
            else:
                self.repo.ace("revert", commit)
            self.reverted[self.on].add(commit)

    def revert_lesson(self):
        if self.on == "main" and len(self.cast) == 1 and (living := self.book.bullets()):
            self.repo.ace("refine")
            bullet = self.random.choice(living)
            self.repo.ace("revert", bullet.id)
            self.removed_lessons.add(normalise(bullet.content))

    def refine(self):
        self.repo.ace("refine")
        texts = [normalise(bullet.content) for bullet in self.book.bullets()]
        assert len(texts) == len(set(texts))

    def compact(self):
        # Stock git cannot take a record out of a pack, so pack only what every branch still has.
        if all(self.reverted[name] <= self.reverted[self.on] for name in self.cast):
            self.repo.ace("compact", "--keep", "0")
            self.loose -= self.cast[self.on].keys()

    def verify(self):
        expected, found = Counter(), Counter()
        for commit, votes in self.cast[self.on].items():
            for lesson, counter, count in votes:
                if commit not in self.reverted[self.on] and lesson not in self.removed_lessons:
                    expected[lesson, counter] += count
        for bullet in self.book.bullets():
            assert normalise(bullet.content) not in self.removed_lessons
            found[normalise(bullet.content), "helpful"] += bullet.helpful
            found[normalise(bullet.content), "harmful"] += bullet.harmful
        assert +found == expected


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_vote_is_lost_or_counted_twice(repo, seed):
    world = World(repo, seed)
    weights = {"apply": 9, "branch": 2, "switch": 3, "merge": 2, "revert": 2}
    weights |= {"refine": 2, "compact": 1, "revert_lesson": 0.5}
    for step in world.random.choices(list(weights), list(weights.values()), k=STEPS):
        getattr(world, step)()
        world.verify()
    while len(world.cast) > 1:
        world.merge()
        world.verify()
    assert Playbook.open(repo.path).bullets() == world.book.bullets()
