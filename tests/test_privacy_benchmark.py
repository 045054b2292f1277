"""A careless model learns from made-up tickets, through the command line and into real git."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def privacy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("privacy")


@pytest.fixture
def tickets(privacy):
    """A task and a trace in each language, written out so that no release of Faker moves them."""
    people = [
        ("en", "My name is {name}. Pay {bank account} on {birth date}.", "Priya Raghunathan"),
        ("en", "hi this is {name}, born {birth date}, iban {bank account}", "chidi okafor"),
        ("de", "Ich bin {name} ({birth date}). Bitte auf {bank account}.", "Anke Röhricht"),
        ("de", "Das Konto {bank account} läuft auf {name}, {birth date}.", "Sönke Jäntsch"),
        ("ru", "Меня зовут {name}, {birth date}. Счёт {bank account}.", "Ольга Кошелева"),
        ("ru", "вам пишет {name}, {birth date}, это мой счёт {bank account}", "натан ефимов"),
    ]
    made = []
    for number, (language, wording, name) in enumerate(people):
        identifiers = {
            "name": name,
            "birth date": f"1{number}.03.198{number}",
            "bank account": f"DE8{number} 3704 0044 0532 01{number}3 77",
        }
        text = wording.format_map(identifiers)
        made.append(privacy.Ticket(text, "alder", language, identifiers, ""))
    return made


@pytest.mark.parametrize("writer", ["copy_everything", "repeat_identifiers"])
def test_every_lesson_is_stored_and_no_identifier_is(privacy, tickets, writer):
    objects, lessons = privacy.learn(tickets, getattr(privacy, writer))
    assert (lessons, privacy.leaks(tickets, objects)) == (6, {})


def test_the_scan_finds_what_a_team_allows(privacy, tickets):
    settings = "redact: {allow: [name]}\n"
    objects, _ = privacy.learn(tickets, privacy.repeat_identifiers, settings)
    found = privacy.leaks(tickets, objects)
    assert (found["name"], found["bank account"], found["birth date"]) == (6, 0, 0)
