import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acegit.playbook.bullet import Bullet
from acegit.playbook.select import cut, matching, ranked, within_budget
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import package_templates
from acegit.text import count_tokens

TEXTS = {
    "skip": "A skipped song is a disliked song.",
    "api": "Call showPaymentCards before add_to_balance.",
    "cafe": "Le café ferme à midi.",
    "ko-refund": "환불은 구매 후 일주일 안에만 가능합니다.",
    "ko-address": "배송지를 바꾸려면 본인 확인이 필요합니다.",
    "zh-refund": "退款之前先检查订单。",
    "zh-address": "修改地址需要验证身份。",
}


def book_of(bullets):
    templates = {**package_templates(), "ids.j2": "{% for b in bullets %}{{ b.id }}{% endfor %}"}
    return Snapshot("demo", bullets={b.id: b for b in bullets}, templates=templates)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("The user skips songs", "skip"),
        ("which payment card?", "api"),
        ("my BALANCE", "api"),
        ("cafe", "cafe"),
        ("환불을 받고 싶어요", "ko-refund"),
        ("배송지가 틀렸어요", "ko-address"),
        ("我想申请退款", "zh-refund"),
        ("地址写错了", "zh-address"),
    ],
)
def test_a_query_finds_its_bullet(query, wanted):
    book = book_of(Bullet(i, text) for i, text in TEXTS.items())
    assert ranked(book, query)[0].id == wanted
    assert [entry.id for entry in matching(book, query)] == [wanted]


def test_a_bullet_is_found_by_its_example():
    book = book_of([Bullet("a", "Ask first."), Bullet("b", "Refuse.", example="Gift card -> no")])
    assert [entry.id for entry in matching(book, "gift cards")] == ["b"]


def test_the_record_orders_the_relevant_but_does_not_outweigh_relevance():
    book = book_of(
        [
            Bullet("a", "Refund in cash.", harmful=2),
            Bullet("b", "Refund by card.", helpful=5),
            Bullet("c", "Greet warmly.", helpful=500),
            Bullet("d", "Obey the law.", pinned=True),
        ]
    )
    assert [entry.id for entry in ranked(book, "refund")] == ["d", "b", "a", "c"]


@given(
    st.lists(st.tuples(st.text("ab 가", min_size=1, max_size=60), st.booleans()), max_size=12),
    st.text("ab 가", max_size=4),
    st.integers(1, 120),
    st.sampled_from(["context.j2", "ids.j2"]),
)
def test_the_quick_cut_keeps_what_the_plain_one_does(drawn, query, budget, template):
    book = book_of(Bullet(f"b{n}", text, pinned=pin) for n, (text, pin) in enumerate(drawn))
    best = ranked(book, query)
    assert sorted(best) == sorted(book.entries)
    assert cut(book, best, budget, template) == within_budget(book, best, budget, template)


def test_render_keeps_the_pinned_and_the_relevant_within_the_budget(repo):
    bullets = [{"content": "Obey the law.", "pinned": True}, *TEXTS.values()]
    repo.ace("import", "-", stdin=json.dumps(bullets))
    shown = repo.ace("render", "--query", "退款", "--budget", 40).stdout
    assert count_tokens(shown) <= 40
    assert [line.split(" :: ")[1] for line in shown.splitlines()[1:]] == [
        "Obey the law.",
        TEXTS["zh-refund"],
    ]
    assert repo.ace("render", "--query", "退款").stdout == repo.ace("render").stdout
    assert "Obey the law." in repo.ace("render", "--query", "退款", "--budget", 1).stdout
