"""A sample's identifiers and quotations are masked, and its lesson is not."""

# ruff: noqa: RUF001

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.playbook.redact import Redactor
from acegit.playbook.redact.private import PrivateText
from acegit.playbook.settings_file import read_settings

TICKET = (
    "Hello, my name is Zoë Quillfeather and I live at 14 Larch Avenue, Dayton, OH 45402. "
    "I was born on 1984-03-12, my SSN is 531-22-8190 and my IBAN is DE89 3704 0044 0532 0130 77. "
    "Call +1 937 555 0142 or write to zq84@example.com. "
    "Because of my multiple sclerosis I could not pay the card bill on time this month."
)


def masked(record, text, **more):
    return PrivateText(records=[record], **more).mask(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zoë Quillfeather wrote.", "<name> wrote."),
        ("ZOE QUILLFEATHER wrote.", "<name> wrote."),
        ("See quillfeather's file.", "See <name>'s file."),
        ("Quillfeather, Zoë", "<name>, <name>"),
        ("zoe_quillfeather.pdf", "<name>.pdf"),
        ("SSN 531228190, or 531 22 8190.", "SSN <number>, or <number>."),
        ("Pay DE89370400440532013077 now.", "Pay <number> now."),
        ("The account ending in 3077.", "The account ending in <number>."),
        ("Ring (937) 555-0142.", "Ring <phone>."),
        ("Mail zq84@example.com.", "Mail <email>."),
        ("Born March 12, 1984 (12.03.1984).", "Born <date> (<date>)."),
        ("At 14 larch avenue, on Larch Avenue.", "At <address>, on <address>."),
        ("Said: I could not pay the card bill on time.", "Said: [...]."),
    ],
)
def test_an_identifier_is_masked_however_it_is_repeated(text, expected):
    assert masked(TICKET, text) == expected


@pytest.mark.parametrize(
    ("record", "text", "expected"),
    [
        ("hi this is priya raghunathan, it broke", "Raghunathan", "<name>"),
        ("Please ask John Smith about it.", "Smith knows.", "<name> knows."),
        ("Frau Jäntsch hat die Rechnung nicht.", "Jaentsch", "<name>"),
        ("Frau Jäntsch hat die Rechnung nicht.", "Jäntschs Rechnung", "<name> Rechnung"),
        ("Меня зовут Ольга Иванова, я не могу войти.", "Ольге Ивановой", "<name> <name>"),
        ("你好，我叫王小明，订单没有到。", "王小明的订单", "<name>的订单"),
        ("山田太郎と申します。", "山田さんの注文", "<name>さんの注文"),
        ("안녕하세요, 저는 김민수입니다.", "김민수님의 주문", "<name>님의 주문"),
        (
            json.dumps({"last_name": "Müller", "dob": "2019-06-06"}),
            "Muller 6/6/19",
            "<name> <date>",
        ),
        (json.dumps({"last_name": "Müller"}), r'"M\u00fcller"', '"<name>"'),
        ('{"user_id": "omar_rossi_1241"}', "Rossi is omar_rossi_1241", "<name> is <number>"),
        ("My booking is UM3OG5.", "Cancel um3og5.", "Cancel <number>."),
        ("JOHN O'BRIEN called.", "O'Brien", "<name>"),
        (
            "مرحبا، اسمي أحمد المنصوري ورقم هاتفي ٠٥٠١٢٣٤٥٦٧",
            "المنصوري 0501234567",
            "<name> <number>",
        ),
        ("Mr Church called.", "Church is at a church.", "<name> is at a church."),
    ],
)
def test_names_and_numbers_in_other_languages_and_in_tool_results(record, text, expected):
    assert masked(record, text) == expected


@pytest.mark.parametrize(
    ("said", "label", "rule"),
    [
        ("My card payment failed.", "north", "When it is about a card payment, answer north"),
        ("My order is 500 EUR.", "approve", "Orders over 500 EUR need approval"),
        ("deploy: needs --team ops", "", "Call deploy with --team ops"),
        ("I want a refund.", "Returns", "Send refunds to Returns"),
        ("I want a refund.", "Morgan", "Send refunds to Morgan"),
        ("I want a refund.", "Card Services", "Send refunds to Card Services"),
        (
            "Stripe says error E1042 for my iPhone.",
            "",
            "On E1042 from Stripe, ask about the iPhone",
        ),
        ("The Grace Period of my Galaxy Watch", "", "A Galaxy Watch has no Grace Period"),
        ("Use `pnpm vitest`, not npm.", "use pnpm vitest", "Run pnpm vitest on 10.0.3.12"),
        ("craft purpur, craft 1 andesite", "", "Always craft 1 andesite first"),
        ("hi, i am using jira and slack webhooks", "", "Ask about jira and slack webhooks"),
        ("Regards, Finance Department", "", "Send it to Finance"),
        ("Invoice of 3 March 2025", "2025-03-03.pdf", "Write 3 March 2025 as 2025-03-03.pdf"),
        (
            "what are the major cities in texas",
            "SELECT city_name FROM city WHERE population > 150000 AND state_name = 'texas'",
            "SELECT city_name FROM city WHERE population > 150000 AND state_name = 'texas'",
        ),
    ],
)
def test_a_rule_comes_through_whole_beside_a_customer(said, label, rule):
    assert masked(f"{TICKET} {said}", rule, remarks=[label]) == rule


def test_german_nouns_are_no_names():
    ticket = (
        "Ich bin Anke Röhricht. Die Rechnung zum Thema Kündigung hat eine falsche Kundennummer."
    )
    rule = "Rechnung, Thema Kündigung, Kundennummer: an die Buchhaltung. Röhricht fragen."
    assert masked(ticket, rule) == rule.replace("Röhricht", "<name>")


def test_a_remark_may_be_quoted_but_not_its_identifiers():
    advice = "gift cards are final and can never be refunded"
    feedback = f"Tell Priya Raghunathan that {advice}."
    assert masked(advice, feedback, remarks=[feedback]) == f"Tell <name> that {advice}."


def test_a_mailbox_in_the_label_gets_the_mark_of_the_redactor():
    rule = "Forward refunds to refunds@example.com"
    assert masked(TICKET, rule, remarks=["refunds@example.com"]) == Redactor().text(rule)


def test_what_all_tasks_share_is_not_private():
    policy = "Escalate to Mary Johnson at 12 Mill Road when the customer asks for a manager twice."
    private = PrivateText(records=[f"{policy} Hello!"], public=[policy])
    assert (private.mask(policy), private.copies(policy)) == (policy, False)


def test_a_named_detail_is_masked_if_the_sample_holds_it_and_it_is_not_the_label():
    named = ["Multiple Sclerosis", "asthma", "billing", "", "the"]
    text = "Send multiple sclerosis and asthma to the billing queue."
    expected = "Send <detail> and asthma to the billing queue."
    assert masked(TICKET, text, remarks=["billing"], named=named) == expected


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("name", "Zoë Quillfeather"),
        ("address", "14 Larch Avenue"),
        ("date", "1984-03-12"),
        ("number", "531-22-8190"),
        ("phone", "+1 937 555 0142"),
        ("email", "zq84@example.com"),
    ],
)
def test_a_team_can_keep_one_kind(kind, value):
    allow = read_settings(f"redact: {{allow: [{kind}]}}".encode(), "playbook.yaml").allow
    assert masked(TICKET, value) == f"<{kind}>"
    assert masked(TICKET, value, allow=allow, named=[value]) == value


def test_a_copy_is_a_long_quotation_or_a_whole_short_record():
    instruction = "Route this message:"
    records = [
        f"{instruction} Top up failed",
        "north",
        "我昨天在你们的网站上买了一台电脑但是还没有收到",
        TICKET,
    ]
    private = PrivateText(records=records, public=[instruction])
    assert private.copies("top-up failed! -> north")
    assert private.copies("i could not PAY the card bill on")
    assert private.copies("例：在你们的网站上买了一台电脑但是还没有")
    assert not private.copies("I could not pay the card bill -> north")
    assert not private.copies(f"{instruction} My top up is late -> north")
    assert not private.copies("买了一台电脑")


@given(st.text(), st.text())
def test_any_text_can_be_masked_and_what_shares_nothing_stays(record, text):
    private = PrivateText(records=[record], remarks=[text], named=[record, text])
    private.mask(record)
    private.copies(text)
    assert private.mask("?! ...") == "?! ..."


@given(st.from_regex(r"[1-9]{9,18}", fullmatch=True), st.sampled_from(" -."), st.integers(2, 5))
def test_a_long_number_is_masked_in_any_grouping(number, separator, size):
    grouped = separator.join(re.findall(f".{{1,{size}}}", number))
    assert not re.search(r"\d", masked(f"It went to {number} today.", f"See {grouped}."))


@pytest.mark.parametrize("pattern", ["banking77/*.jsonl", "geoquery/*.jsonl"])
def test_no_word_of_public_tasks_without_people_is_masked(shared_data, pattern):
    files = list(shared_data.glob(pattern))
    assert files
    for row in (json.loads(line) for file in files for line in file.read_text().splitlines()):
        private = PrivateText(records=[row["question"]], remarks=[row["answer"]])
        for text in (row["answer"], *row["question"].split()):
            assert private.mask(text) == text


def test_a_password_is_masked_where_the_model_drops_its_label():
    feedback = "No, the password is swordfish7."
    assert masked("", "Type swordfish7 first.", remarks=[feedback]) == "Type [REDACTED] first."


def test_each_text_of_a_sample_is_read_in_its_own_language():
    ticket = "ich habe eine falsche rechnung bekommen, mein name ist anke röhricht, 030 1234567"
    private = PrivateText(records=[TICKET, ticket])
    assert private.mask("falsche rechnung von röhricht") == "falsche rechnung von <name>"
