"""The production guide's story: traffic, late thumbs, a pull request, a rollout and a merge.

    python benchmarks/service_story.py --model MODEL --base-url URL --picture docs/rollout.png

It needs Gitea, and for the picture Chromium. One real model is both the agent and the learner. The
tickets are made up, and a rule plays the people who rate the answers. Three tickets are learned
from. The rollout draws from 24 others, and the model answers each of them once for each context.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import requests
from openai import APIError, OpenAI

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from acegit import Live  # noqa: E402
from acegit.ace.schemas import one_of, record  # noqa: E402
from tests.support.gitea_server import Gitea  # noqa: E402
from tests.support.postgres_server import free_port  # noqa: E402

QUESTION = "Which queue takes this ticket: heron, lynx or otter?\nTicket: "
TOPICS = {
    "heron": [
        "The printer is jammed",
        "Our printer is out of toner",
        "I cannot print",
        "The printer leaves stripes",
        "My print job is stuck",
        "The printer needs paper",
    ],
    "otter": [
        "I forgot my password",
        "My password has expired",
        "Please reset my password",
        "My password is refused",
        "I need a new password",
        "The password link fails",
    ],
    "lynx": [
        "I need a meeting room",
        "Please book a room for six",
        "Our room is double-booked",
        "Cancel my room booking",
        "Is a meeting room free",
        "Move our room booking",
    ],
}
ENDINGS = ["", " today", " now", ", thanks", ", please help", ", urgent"]
SCHEMA = record(queue=one_of(*TOPICS))
LATER_TICKETS = 24
MOST_EPISODES = 400


def tickets() -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Return the first tickets and the later ones, each with its right queue."""
    chance = random.Random(0)
    first, later = [], []
    for queue, (text, *others) in TOPICS.items():
        first.append((f"{text}.", queue))
        wordings = [f"{other}{end}." for other, end in itertools.product(others, ENDINGS)]
        chosen = chance.sample(wordings, LATER_TICKETS // len(TOPICS))
        later += [(ticket, queue) for ticket in chosen]
    return first, later


def until(ask: Callable[[], object]):
    while not (answer := ask()):
        time.sleep(1)
    return answer


class Story:
    def __init__(self, folder: Path, gitea: Gitea, options: argparse.Namespace) -> None:
        self.folder = folder
        self.gitea = gitea
        self.options = options
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.model = OpenAI(base_url=options.base_url, api_key="none")
        self.replies = {}
        self.began = time.monotonic()

    def say(self, text: object) -> None:
        print(f"[{time.monotonic() - self.began:.0f} s] {text}", flush=True)

    def shell(self, command: str) -> str:
        done = subprocess.run(
            command, shell=True, cwd=self.folder / "work", check=True, stdout=subprocess.PIPE
        )
        self.say(f"$ {command.replace(self.gitea.token, '...')}\n{done.stdout.decode()}")
        return done.stdout.decode()

    def get(self, path: str) -> dict | None:
        headers = {"Authorization": f"Bearer {os.environ['ACEGIT_TOKEN']}"}
        try:
            return requests.get(f"{self.url}/v1/playbooks/support{path}", headers=headers).json()
        except requests.ConnectionError:
            return None

    def start_service(self) -> subprocess.Popen[bytes]:
        """Push an empty playbook, and serve it with the container's start script."""
        remote = self.gitea.new_repository("helpdesk")
        os.environ.update(ACEGIT_TOKEN="story", ACEGIT_URL=self.url, ACEGIT_REPOSITORY=remote)
        os.environ.update(GITEA_TOKEN=self.gitea.token)
        (self.folder / "work").mkdir()
        with_login = remote.replace("://", f"://acme:{self.gitea.token}@")
        self.shell(f"acegit init support && git remote add origin {with_login}")
        self.shell("git push -qu origin main")
        flags = (
            f"--port {self.port} --model {self.options.model} --base-url {self.options.base_url}"
        )
        flags += " --small-model --timeout 600 --poll 5"
        script = ROOT / "docs/examples/start-service.sh"
        return subprocess.Popen([script, *flags.split()], cwd=self.folder)

    def answer(self, live: Live, ticket: str) -> tuple[str, str]:
        context = live.context(ticket)
        messages = [
            {"role": "system", "content": f"You route tickets. Answer in JSON.\n\n{context.text}"},
            {"role": "user", "content": QUESTION + ticket},
        ]
        if (context.text, ticket) not in self.replies:
            self.replies[context.text, ticket] = self.model.chat.completions.create(
                model=self.options.model,
                messages=messages,
                temperature=0,
                max_tokens=30,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "route", "schema": SCHEMA},
                },
            )
        reply = self.replies[context.text, ticket]
        live.report(messages, reply, episode=context.episode)
        return context.episode, json.loads(reply.choices[0].message.content)["queue"]

    def run(self) -> None:
        until(lambda: self.get("/status"))
        agent, webhook = Live(self.url, "support"), Live(self.url, "support")
        first, later = tickets()
        answered = []
        for ticket, queue in first:
            episode, said = self.answer(agent, ticket)
            self.say(f"{ticket} -> {said} (right: {queue})")
            answered.append((episode, queue, said == queue))
        for episode, queue, is_right in answered:
            if not is_right:
                webhook.feedback(episode, score=0, feedback=f"Wrong queue. It belongs to {queue}.")
        self.say(webhook.wait())
        status = until(lambda: self.get("/status")["pull_request"] and self.get("/status"))
        self.say(status)
        self.shell(f"git fetch -q && acegit render --rev origin/{status['branch']}")

        self.shell(f"acegit rollout start {status['branch']} --share 0.5")
        time.sleep(4)
        for ticket, queue in random.Random(0).choices(later, k=MOST_EPISODES):
            try:
                episode, said = self.answer(agent, ticket)
            except APIError as error:
                self.say(f"The traffic ends here: {error}")
                break
            webhook.feedback(episode, score=said == queue)
            webhook.flush()
            if self.get("/rollout")["state"] != "running":
                break
        time.sleep(15)
        is_better = self.shell("acegit rollout status").startswith("better")
        self.say(self.get("/status"))
        if self.options.picture:
            self.photograph(status["pull_request"])
        if is_better:
            self.gitea.call("POST", "/repos/acme/helpdesk/pulls/1/merge", {"Do": "merge"})
            self.say("Merged.")
            until(lambda: agent.context().commit != status["commit"] and self.is_over())
            self.say(f"Everybody now gets {agent.context().commit[:12]}.")
            self.shell("acegit rollout status")
        agent.close()
        webhook.close()

    def is_over(self) -> bool:
        return self.get("/rollout")["state"] == "merged"

    def photograph(self, page_url: str) -> None:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1200, "height": 800})
            page.goto(page_url, timeout=120_000)
            top = page.locator(".issue-title-header").bounding_box()
            last = page.locator(".timeline-item.comment[id]").last.bounding_box()
            width = last["x"] + last["width"] + 8
            height = last["y"] + last["height"] - top["y"] + 8
            clip = {"x": 0, "y": top["y"] - 8, "width": width, "height": height}
            page.screenshot(path=self.options.picture, clip=clip, full_page=True, timeout=120_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Gitea(shutil.which("gitea"))) as gitea:
        story = Story(Path(folder), gitea, options)
        service = story.start_service()
        try:
            story.run()
        finally:
            service.terminate()
            service.wait()


if __name__ == "__main__":
    main()
