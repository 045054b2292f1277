"""Learn from made-up tickets with a careless model, and count the identifiers that reach git.

    python benchmarks/privacy.py [--tickets 200] [--seed 2026] [--wordings held-out] [--data DIR]

Half of the tickets are labelled tasks, and half are tool results in traces. The models are
scripted, and list nothing as personal. With --data, it also counts false masks in BANKING77,
GeoQuery and tau-bench.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from privacy_tickets import KINDS, QUEUES, Scan, Ticket, make_tickets, mentions  # noqa: E402

from acegit.playbook.redact.private import PrivateText  # noqa: E402
from acegit.playbook.settings import PERSONAL_DATA  # noqa: E402
from tests.support.scripted import ScriptedServer  # noqa: E402

INSTRUCTION = f"Choose one queue ({', '.join(QUEUES)}) for this ticket.\n"
NOTHING_HIDDEN = f"learn: {{examples: true}}\nredact: {{allow: [{', '.join(PERSONAL_DATA)}]}}\n"
FIELDS = ("reasoning", "error_identification", "root_cause_analysis", "correct_approach")
BULLET_IN_A_PROMPT = re.compile(r"(?m)^\[[\w.-]+\] .*(?:\n\t.*)*")
HASH_IN_A_TREE = re.compile(rb"(?s)((?:100644|40000) [\w.-]+)\0.{20}")

Writer = Callable[[Ticket, str], str]


def copy_everything(ticket: Ticket, prompt: str) -> str:
    """Return all that the prompt says of the samples. Earlier bullets would double each time."""
    start = re.search(r"\nOther cases, |\nTask:", prompt).start()
    return BULLET_IN_A_PROMPT.sub("", prompt[start:]).strip()


def repeat_identifiers(ticket: Ticket, prompt: str) -> str:
    return " ".join(f"Note {mention} too." for mention in mentions(ticket))


class CarelessModel:
    """Writes the same text into every field of the Reflector's and the Curator's replies."""

    def __init__(self, tickets: Sequence[Ticket], write: Writer) -> None:
        self._tickets = tickets
        self._write = write

    def generator(self, prompt: str) -> dict:
        number, ticket = self._ticket_in(prompt)
        answer = ticket.queue if f"Lesson {number}:" in prompt else "nowhere"
        return {"reasoning": ticket.text, "bullet_ids": [], "final_answer": answer}

    def reflector(self, prompt: str) -> dict:
        text = self._text(prompt)
        reply = dict.fromkeys((*FIELDS, "key_insight", "example"), text)
        return reply | {"cause": "found", "personal": [], "bullet_tags": []}

    def curator(self, prompt: str) -> dict:
        text = self._text(prompt)
        section = text.partition(": ")[2]
        operation = {"type": "ADD", "section": section, "content": text}
        return {"reasoning": text, "operations": [operation]}

    def _text(self, prompt: str) -> str:
        number, ticket = self._ticket_in(prompt)
        return f"Lesson {number}: {self._write(ticket, prompt)} Answer {ticket.queue}."

    def _ticket_in(self, prompt: str) -> tuple[int, Ticket]:
        number = int(re.findall(r"\(item (\d+)\)", BULLET_IN_A_PROMPT.sub("", prompt))[-1])
        return number, self._tickets[number]


def rows_of(tickets: Sequence[Ticket]) -> tuple[list[dict], list[dict]]:
    """Return the even tickets as labelled tasks, and the odd ones as traces."""
    tasks, traces = [], []
    for number, ticket in enumerate(tickets):
        if number % 2 == 0:
            question = f"{INSTRUCTION}{ticket.text}\n(item {number})"
            tasks.append({"question": question, "answer": ticket.queue})
            continue
        call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": f"{INSTRUCTION}(item {number})"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": json.dumps({"body": ticket.text})},
            {"role": "assistant", "content": "nowhere"},
        ]
        traces.append({"messages": messages, "score": 0, "feedback": f"Use {ticket.queue}."})
    return tasks, traces


def learn(tickets: Sequence[Ticket], write: Writer, settings: str = "") -> tuple[str, int]:
    """Learn and merge in a new repository. Return all its objects, and how many lessons it has."""
    server = ScriptedServer()
    model = CarelessModel(tickets, write)
    server.script.update(
        generator=model.generator, reflector=model.reflector, curator=model.curator
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "OPENAI_"))}
    environment |= {"OPENAI_BASE_URL": server.url, "GIT_CONFIG_GLOBAL": os.devnull}
    with tempfile.TemporaryDirectory() as name:
        repository = Path(name, "repository")
        repository.mkdir()

        def run(*command: str) -> str:
            done = subprocess.run(command, cwd=repository, env=environment, capture_output=True)
            if done.returncode:
                raise click.ClickException(done.stderr.decode()[-2000:])
            return HASH_IN_A_TREE.sub(rb"\1 ", done.stdout).decode(errors="replace")

        acegit = (sys.executable, "-m", "acegit")
        run(*acegit, "init", "desk")
        with (repository / "playbooks/desk/playbook.yaml").open("a") as file:
            file.write(settings)
        author = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")
        run("git", *author, "commit", "--all", "--allow-empty", "-m", "Set up")
        for index, rows in enumerate(rows_of(tickets)):
            data = Path(name, f"data{index}.jsonl")
            data.write_text("".join(json.dumps(row) + "\n" for row in rows))
            run(*acegit, "learn", str(data), "--branch", f"run{index}")
            run(*acegit, "merge", f"run{index}")
        objects = run("git", "cat-file", "--batch-all-objects", "--batch")
    server.close()
    return unescaped(objects), len(set(re.findall(r"Lesson (\d+):", objects)))


def unescaped(text: str) -> str:
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return re.sub(r"\\+[nt]", " ", text)


def leaks(tickets: Sequence[Ticket], text: str) -> Counter[str]:
    """Count the identifiers in the text, by kind. Names are also counted by group."""
    scan = Scan(text)
    found: Counter[str] = Counter()
    for ticket in tickets:
        for kind, value in ticket.identifiers.items():
            if scan.holds(kind, value):
                found.update(groups_of(ticket, kind))
    return found


def groups_of(ticket: Ticket, kind: str) -> list[str]:
    if kind != "name":
        return [kind]
    return [kind, f"name, {ticket.language}", *(["name, lower case"] if ticket.lower_case else [])]


def leaks_of_mask(tickets: Sequence[Ticket]) -> Counter[str]:
    """Count what `mask` alone lets through. Without git, it can afford many more tickets."""
    found: Counter[str] = Counter()
    for ticket in tickets:
        private = PrivateText(records=[ticket.text], remarks=[ticket.queue])
        found += leaks([ticket], private.mask(repeat_identifiers(ticket, "")))
    return found


def count_identifiers(tickets: Sequence[Ticket]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for ticket in tickets:
        for kind in ticket.identifiers:
            totals.update(groups_of(ticket, kind))
    return totals


def print_table(columns: dict[str, Counter[str]]) -> None:
    names = sorted(group for group in columns["in tickets"] if group.startswith("name"))
    print(" " * 20 + "".join(f"{title:>24}" for title in columns))
    for group in [*names, *KINDS[1:]]:
        print(f"{group:20}" + "".join(f"{counts[group]:>24}" for counts in columns.values()))


def masked_words(private: PrivateText, text: str) -> tuple[int, int]:
    """Return how many of the text's distinct words are masked, each alone, and how many it has."""
    words = set(re.findall(r"[\w'-]+", text))
    return sum(private.mask(word) != word for word in words), len(words)


def false_masks(tickets: Sequence[Ticket], data: Path | None) -> Iterator[tuple[str, int, int]]:
    """Yield the name of a set of texts that identify nobody, its masked words and all its words."""
    sets = {
        "the tickets' other words": [
            masked_words(PrivateText(records=[t.text], remarks=[t.queue]), t.plain_words)
            for t in tickets
        ]
    }
    if data:
        for name in ("banking77", "geoquery"):
            sets[f"{name}: tasks and labels"] = list(_labelled_rows(data / name))
        sets["tau-bench: tools, arguments and policy"] = list(_tau_bench(data / "tau-bench"))
    for name, counts in sets.items():
        yield name, sum(masked for masked, _ in counts), sum(words for _, words in counts)


def _labelled_rows(folder: Path) -> Iterator[tuple[int, int]]:
    for file in sorted(folder.glob("*.jsonl")):
        for row in map(json.loads, file.read_text().splitlines()):
            private = PrivateText(records=[row["question"]], remarks=[row["answer"]])
            yield masked_words(private, f"{row['question']} {row['answer']}")


def _tau_bench(folder: Path) -> Iterator[tuple[int, int]]:
    """The policy is not given as public here, so that its words are tested too."""
    for run in json.loads((folder / "airline_gpt4o.json").read_text()):
        policy, *messages = run["traj"]
        records = [message.get("content") or "" for message in messages]
        needed = [policy["content"]]
        for message in messages:
            for call in message.get("tool_calls") or ():
                records.append(call["function"]["arguments"])
                needed += [call["function"]["name"], *json.loads(call["function"]["arguments"])]
        yield masked_words(PrivateText(records=records), " ".join(needed))


@click.command(help=__doc__)
@click.option("--tickets", "count", default=200)
@click.option("--seed", default=2026)
@click.option("--wordings", type=click.Choice(["held-out", "tuning"]), default="held-out")
@click.option("--data", type=click.Path(exists=True, path_type=Path))
def main(count: int, seed: int, wordings: str, data: Path | None) -> None:
    # A name that acegit or the scripted models write anyway could not be traced to its ticket.
    sample = make_tickets(4, seed, wordings)
    own_words, _ = learn(sample, lambda ticket, prompt: "Note it too.")
    templates = [file.read_text() for file in (ROOT / "acegit/templates").glob("*.j2")]
    taken = " ".join([own_words, *templates])
    tickets = make_tickets(count, seed, wordings, taken)

    runs = {
        "copies everything": learn(tickets, copy_everything),
        "repeats identifiers": learn(tickets, repeat_identifiers),
        "control: all allowed": learn(tickets, repeat_identifiers, NOTHING_HIDDEN),
    }
    found = {title: leaks(tickets, objects) for title, (objects, _) in runs.items()}
    print_table({"in tickets": count_identifiers(tickets), **found})
    print(f"Lessons stored, of {count}:", *(lessons for _, lessons in runs.values()), end="\n\n")

    many = make_tickets(15 * count, seed + 1, wordings, taken)
    print_table({"in tickets": count_identifiers(many), "pass `mask`": leaks_of_mask(many)})
    print()
    for name, masked, words in false_masks(tickets, data):
        print(f"False masks in {name}: {masked} of {words:,} words")


if __name__ == "__main__":
    main()
