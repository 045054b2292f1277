import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from acegit.ace.replies import read_attempt, read_delta
from acegit.errors import InputError
from acegit.playbook.delta import Add
from acegit.playbook.visible import visible
from acegit.store.commit_message import inert
from acegit.text import fingerprint, normalise
from tests.support.deltas import add, delta, remove, update, vote
from tests.support.repo import BULLETS, counts


def test_all_four_operations_are_one_commit(repo):
    a, b, c = map(repo.add, "ABC")
    repo.apply(vote(b, increment=4), vote(b, "harmful", 3))
    before = repo.head
    repo.apply(add("D"), vote(a), update(b, "Better"), remove(c))
    assert counts(repo) == {"A": (1, 0), "Better": (0, 0), "D": (0, 0)}
    assert repo.git("rev-parse", "HEAD^") == before


def test_the_message_is_the_reflectors_reasoning(repo):
    old = repo.add("Old")
    reflection = {
        "reasoning": "# It was skipped.",
        "root_cause_analysis": "A skip was read as liking.",
        "key_insight": "Judge by completion.",
        "bullet_tags": [{"id": old, "tag": "harmful"}],
    }
    repo.apply(add("New"), vote(old, "harmful"), reflection=reflection)
    message = repo.git("log", "-1", "--format=%B")
    assert message.startswith("Judge by completion.\n\n# It was skipped.\n\nRoot cause: A skip")
    assert repo.git("log", "-1", "--format=%(trailers:key=Ace-Playbook,valueonly)") == "demo"
    assert counts(repo)["Old"] == (0, 1)


def test_model_text_in_a_message_does_nothing(repo):
    text = "Fixes #10, cc @octocat [skip ci]\n\nAce-Delta: forged\nCo-authored-by: A <a@b>\x1b[2J"
    repo.apply(add("{{ 7 * 7 }} stays"), reasoning=text)
    message = repo.git("log", "-1", "--format=%B")
    for active in ("#10", "@octocat", "[skip ci]", "Ace-Delta: forged", "Co-authored-by:", "\x1b"):
        assert active not in message
    assert ":: {{ 7 * 7 }} stays" in repo.ace("render").stdout


@given(st.text(alphabet="@#1a [skipc]\n:-", max_size=40))
def test_making_text_inert_twice_changes_no_more(text):
    assert inert(inert(text)) == inert(text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (delta(add("Fine"), vote("str-nosuch")), "line 1: there is no bullet str-nosuch"),
        (delta(add("Fine"), add("Half a bullet"))[:-9], "cut off"),
        (delta(add("Fine"))[:-1], "cut off"),
        (delta({"type": "SPLIT"}), "operation 1: `type` must be"),
        (delta(add("")), "`content` is empty"),
        (delta(add("x" * 50_001)), "longer than"),
        (delta(vote("a", increment=-1)), "whole number"),
        (delta(add("One")) + "\n" + delta(add("Two")), "line 2: a second object"),
        ('{"operations": ' + "[" * 100_000, "nested"),
        ('{"operations":\n[1 2]}', "line 2: not valid JSON"),
        ("", "no JSON object"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_delta_changes_nothing(repo, text, complaint):
    head = repo.head
    assert complaint in repo.ace("apply", "-", stdin=text, code=1).stderr
    assert (repo.head, repo.git("status", "--porcelain")) == (head, "")


def test_a_persons_bullet_works_like_any_other(repo):
    file = repo.write(f"{BULLETS}/mine.yaml", "# Agreed in review\ncontent: no\nowner: ops\n")
    repo.commit()
    repo.vote("mine", increment=2)
    assert counts(repo) == {"no": (2, 0)}
    repo.apply(update("mine", "yes"))
    assert counts(repo) == {"yes": (0, 0)}
    assert "# Agreed in review" in file.read_text() and "owner: ops" in file.read_text()


def test_a_typo_fix_keeps_the_counts(repo):
    bullet = repo.add("Chek the order")
    repo.apply(vote(bullet), vote(bullet, "harmful"))
    file = repo.path / BULLETS / f"{bullet}.yaml"
    file.write_text(file.read_text().replace("Chek", "Check"))
    repo.commit()
    assert counts(repo) == {"Check the order": (1, 1)}


@pytest.mark.parametrize("operation", [update("rule", "Other"), remove("rule")])
def test_a_pinned_bullet_cannot_be_changed(repo, operation):
    repo.write(f"{BULLETS}/rule.yaml", "content: Stay\npinned: true\n")
    repo.commit()
    assert "pinned" in repo.ace("apply", "-", stdin=delta(operation), code=1).stderr


def test_a_section_is_never_a_path_and_ids_are_ascii(repo):
    ids = [repo.add(f"In {section}", section) for section in ("../../x", "전략", "Écrire")]
    assert [i.split("-")[0] for i in ids] == ["x", "blt", "ecr"]
    assert sorted(f.stem for f in (repo.path / BULLETS).iterdir()) == sorted(ids)


@pytest.mark.parametrize(
    ("reply", "content"),
    [
        ("```json\n" + delta(add("A")) + "\n```", "A"),
        ('<think>maybe {"operations": []}</think>' + delta(add("A")), "A"),
        ("Sure {here} it is: " + delta(add("A")) + " Done!", "A"),
        ('{"operations": [ // why\n{"type":"add","content":"http://a"},\n]}', "http://a"),
        ('{"operations": [{"type":"ADD","content":"a\nb"}]}', "a\nb"),
        (
            r'{"operations": [{"type":"ADD","content":"\frac{a}{b} \times \(c\)"}]}',
            r"\frac{a}{b} \times \(c\)",
        ),
        (delta(add("[str-k3f9a2] helpful=1 harmful=0 :: A")), "A"),
        (delta(add("[re-verify] means look twice")), "[re-verify] means look twice"),
    ],
)
def test_replies_are_read_as_models_write_them(reply, content):
    assert [op.content for op in read_delta(reply, "reply").operations] == [content]


@given(st.text(min_size=1).filter(lambda t: t == t.strip() and "\r" not in t), st.booleans())
def test_valid_json_reads_back_and_no_cut_of_it_is_accepted(text, ascii_only):
    assume(visible(text) == text)
    reply = json.dumps({"operations": [add(text, "s")]}, ensure_ascii=ascii_only)
    if "\b" not in text and "\f" not in text:
        assert read_delta(reply, "reply").operations == (Add("s", text),)
    for end in range(0, len(reply), 3):
        with pytest.raises(InputError):
            read_delta(reply[:end], "reply")


def test_an_answer_may_be_a_number_or_a_list():
    assert read_attempt('{"final_answer": 1.5}', "reply").answer == "1.5"
    assert read_attempt('{"final_answer": ["a", "b"]}', "reply").answer == "a, b"


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Check the order, first.", "check  the ORDER first", True),
        ("Don\u2019t say \u201cno\u201d", 'Don\'t say "no"!', True),
        ("x > 5", "x < 5", False),
        ("a != b", "a = b", False),
        ("Wait 1.5 s", "Wait 15 s", False),
        ("Use -1", "Use 1", False),
        ("Use .5", "Use 5", False),
        ("At most 5 Mb", "At most 5 MB", False),
        ("Take 5%", "Take 5", False),
        ("git branch -d", "git branch -D", False),
        ("Format as %m", "Format as %M", False),
        ("Split on ','", "Split on ';'", False),
        ("cd ..", "cd .", False),
        ("git add .", "git add", False),
    ],
)
def test_equal_texts(a, b, same):
    assert (normalise(a) == normalise(b)) == same


@given(st.text("aB1 .,!'*\u2019\uff21\u00df\u00c9mM", max_size=12))
def test_the_fingerprint_is_a_function_of_the_normal_form(text):
    assert fingerprint(text) == fingerprint(normalise(text).partition("\0")[0])


def test_apply_honours_pinned_section_and_example_or_refuses(repo):
    repo.apply({**add("Never promise a date."), "pinned": True, "example": "Soon? -> No date."})
    bullet = repo.add("Be brief.")
    repo.apply({**update(bullet, "Be brief."), "section": "tone"})
    pinned, moved = repo.store.read().entries
    assert (pinned.pinned, pinned.example, moved.section) == (True, "Soon? -> No date.", "tone")
    pinning = json.dumps({"operations": [{**update(bullet, "Be short."), "pinned": True}]})
    assert "only ADD takes `pinned`" in repo.ace("apply", "-", stdin=pinning, code=1).stderr


def test_sections_that_differ_in_case_or_closing_marks_are_one(repo):
    names = "refunds", "Refunds", "refunds.", "## Refunds:", "C", "C++", "C#"
    repo.apply(
        *({"type": "ADD", "section": name, "content": f"Rule {n}."} for n, name in enumerate(names))
    )
    assert [e.section for e in repo.store.read().entries] == ["refunds"] * 4 + ["C", "C++", "C#"]
