"""Made-up support tickets, and which of their identifiers a text gives away."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from faker import Faker
from ruamel.yaml import YAML

WORDINGS = YAML(typ="safe").load(Path(__file__).with_name("privacy_wordings.yaml"))
QUEUES = ("alder", "birch", "cedar", "Maple")
# Faker's lists are not the detector's, though both know the commonest English names.
NAME_LOCALES = {"en": ("en_US", "en_GB", "en_IN", "en_KE"), "de": ("de_DE",), "ru": ("ru_RU",)}
LOCALES = {"en": "en_US", "de": "de_DE", "ru": "ru_RU"}
DATE_FORMATS = {
    "en": ("%m/%d/%Y", "%Y-%m-%d", "%B %d, %Y", "%d %b %Y"),
    "de": ("%d.%m.%Y", "%Y-%m-%d"),
    "ru": ("%d.%m.%Y", "%d/%m/%Y"),
}
NUMBERS = ("national id", "bank account", "card", "phone", "passport", "IP address")
KINDS = ("name", "address", "birth date", "e-mail", *NUMBERS)
# Faker has surnames such as "Dussen van", whose small word names nobody.
PARTICLES = {"van", "auch"}
LOWER_CASE_SHARE = 0.25
MOST_OTHER_IDENTIFIERS = 5


@dataclass(frozen=True)
class Ticket:
    text: str
    queue: str
    language: str
    identifiers: dict[str, str]
    plain_words: str
    """The ticket without its identifiers."""

    @property
    def lower_case(self) -> bool:
        return self.text.islower()


def make_tickets(count: int, seed: int, wordings: str, taken: str = "") -> list[Ticket]:
    """Make tickets in three languages. No name is a word of `taken`: it could not be traced."""
    rng = random.Random(seed)
    Faker.seed(seed)
    fakers = {locale: Faker(locale) for locales in NAME_LOCALES.values() for locale in locales}
    taken_words = set(words_of(f"{taken} {WORDINGS[wordings]} {QUEUES}"))
    tickets = []
    for number in range(count):
        language = list(LOCALES)[number % len(LOCALES)]
        pool = WORDINGS[wordings][language]
        name = _name(fakers[rng.choice(NAME_LOCALES[language])], language, rng, taken_words)
        identifiers = {"name": name}
        for kind in rng.sample(KINDS[1:], rng.randint(0, MOST_OTHER_IDENTIFIERS)):
            identifiers[kind] = _value(kind, fakers[LOCALES[language]], language, rng)
        problem = rng.randrange(len(QUEUES))
        sentences = [(rng.choice(pool[kind]), value) for kind, value in identifiers.items()]
        sentences.append((pool["problem"][problem], ""))
        rng.shuffle(sentences)
        text = "".join(_sentence(wording, value) for wording, value in sentences).strip()
        plain_words = " ".join(wording.format("") for wording, _ in sentences)
        if rng.random() < LOWER_CASE_SHARE:
            text, plain_words = text.lower(), plain_words.lower()
            identifiers = {kind: value.lower() for kind, value in identifiers.items()}
        tickets.append(Ticket(text, QUEUES[problem], language, identifiers, plain_words))
    return tickets


def _sentence(wording: str, value: str) -> str:
    return wording.format(value) + (" " if wording.endswith(".") else "\n")


def _name(fake: Faker, language: str, rng: random.Random, taken: set[str]) -> str:
    while True:
        sex = rng.choice(("male", "female"))
        given = getattr(fake, f"first_name_{sex}")()
        surname = getattr(fake, f"last_name_{sex}")()
        name = f"{given} {surname}"
        if language == "ru" and rng.random() < 0.4:
            name = f"{surname} {given} {getattr(fake, f'middle_name_{sex}')()}"
        if taken.isdisjoint(words_of(name)):
            return name


def _value(kind: str, fake: Faker, language: str, rng: random.Random) -> str:
    if kind == "address" and language == "en":
        place = f"{fake.city()}, {fake.state_abbr()} {fake.zipcode()}"
        return f"{fake.street_address()}, {place}"
    if kind == "address":
        return f"{fake.street_address()}, {fake.postcode()} {fake.city_name()}"
    if kind == "birth date":
        day = fake.date_object().replace(day=rng.randint(1, 28), year=rng.randint(1940, 2006))
        return day.replace(month=rng.randint(1, 12)).strftime(rng.choice(DATE_FORMATS[language]))
    if kind == "national id":
        forms = {"en": "%##-##-####", "de": "## ###### ? ###", "ru": "###-###-### ##"}
        return fake.bothify(forms[language]).upper()
    if kind == "bank account":
        number = fake.checking_account() if language == "ru" else Faker(_IBAN[language]).iban()
        return rng.choice((number, in_fours(number)))
    if kind == "card":
        number = fake.credit_card_number()
        return rng.choice((number, in_fours(number)))
    if kind == "passport":
        forms = {"en": "?########", "de": "C#?##?#?#", "ru": "## ## ######"}
        return fake.bothify(forms[language]).upper()
    makers = {"e-mail": fake.email, "phone": fake.phone_number, "IP address": fake.ipv4_public}
    return makers[kind]()


_IBAN = {"en": "en_GB", "de": "de_DE"}


def in_fours(number: str) -> str:
    return " ".join(re.findall(".{1,4}", number))


def words_of(text: str) -> list[str]:
    """Return the whole words. Letters inside a hash or a random id spell a name by chance."""
    return re.findall(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])", text.lower())


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def mentions(ticket: Ticket) -> list[str]:
    """Return the ticket's identifiers in the ways that a model repeats them."""
    found = []
    for kind, value in ticket.identifiers.items():
        found += [value, value.upper()]
        if kind == "name":
            *given, surname = value.split()
            found += [surname, f"{given[0]}'s", f"{surname}, {given[0]}".title(), value.lower()]
        elif kind == "address":
            found.append(value.partition(",")[0] if ticket.language != "ru" else value)
        elif kind in NUMBERS:
            found += [squeezed(value), in_fours(squeezed(value))]
    return found


class Scan:
    """Finds identifiers in a text, without any of acegit's code."""

    def __init__(self, text: str) -> None:
        self._words = set(words_of(text))
        self._squeezed = squeezed(text)

    def holds(self, kind: str, value: str) -> bool:
        """A name counts with any one word, a number with its last 8 characters."""
        if kind == "name":
            return not self._words.isdisjoint(set(words_of(value)) - PARTICLES)
        if kind == "address":
            street = re.match(r"[^,]*(?:, д\. [\d/]+)?", value)
            return squeezed(street[0]) in self._squeezed
        if kind in NUMBERS:
            return squeezed(value)[-8:] in self._squeezed
        return squeezed(value) in self._squeezed
