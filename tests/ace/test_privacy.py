"""What a lesson may store of its sample. The roles are scripted."""

import subprocess

import pytest

from acegit import Playbook

TICKET = (
    "My name is Maria Kowalski, SSN 219-09-9999. I was diagnosed with lupus last year, "
    "and my insurer has refused to pay the invoice."
)
ROW = {"question": TICKET, "answer": "billing"}
TOOL_RESULT = "Order for Piotr Nowak, 14 Linden Street, was sent on Monday by express courier"


def stored(repo):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repo.path, capture_output=True).stdout.decode("latin-1")


def learn(repo, server, reflection, rows=(ROW,), **keywords):
    server.script["reflector"] = lambda _: {"key_insight": "Invoices go to billing.", **reflection}
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    keywords.setdefault("agent", lambda context, task: "billing" if "billing" in context else "?")
    steps = []
    Playbook(repo.path).learn(list(rows), branch="run", on_step=steps.append, **keywords)
    bullets = [(entry.content, entry.example) for entry in repo.store.read("run").entries]
    return bullets, " ".join(steps[0].notices)


def share_examples(repo):
    repo.write("playbooks/demo/playbook.yaml", "learn:\n  examples: true\n")
    repo.commit()


@pytest.mark.parametrize("example", ["this task", f"{TICKET} -> billing"])
def test_by_default_a_task_is_no_example(repo, server, example):
    bullets, _ = learn(repo, server, {"example": example})
    assert bullets == [("Invoices go to billing.", "")]
    assert not any(word in stored(repo) for word in ("Kowalski", "219-09", "lupus"))


def test_a_made_up_example_is_kept(repo, server):
    example = "Who pays this bill? -> billing"
    assert learn(repo, server, {"example": example})[0] == [("Invoices go to billing.", example)]


def test_rows_that_may_be_shared_are_stored_whole(repo, server):
    share_examples(repo)
    bullets, _ = learn(repo, server, {"example": "this task"})
    assert bullets == [("Invoices go to billing.", f"{TICKET} -> billing")]


def test_what_identifies_someone_stays_out_of_every_text(repo, server):
    said = "Maria Kowalski (219-09-9999), who has lupus, belongs in billing."
    fields = "key_insight", "reasoning", "error_identification", "root_cause_analysis", "example"
    bullets, _ = learn(repo, server, {**dict.fromkeys(fields, said), "personal": ["lupus"]})
    assert bullets[0][0].endswith("belongs in billing.")
    assert not any(word in stored(repo) for word in ("Kowalski", "219-09", "lupus"))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("asked", "kept"), [("look(7)", "look(7)"), (TOOL_RESULT, "")])
def test_a_tools_result_is_never_stored(repo, server, shared, asked, kept):
    def agent(context, task):
        said = [("user", task), ("assistant", "Let me look."), ("tool", TOOL_RESULT)]
        messages = [{"role": role, "content": content} for role, content in said]
        return {"final_answer": "billing" if "billing" in context else "?", "messages": messages}

    if shared:
        share_examples(repo)
    bullets, _ = learn(repo, server, {"example": asked, "reasoning": TOOL_RESULT}, agent=agent)
    assert bullets == [("Invoices go to billing.", kept)]
    assert "Nowak" not in stored(repo)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_lesson_that_needs_a_mailbox_is_kept_whole_or_not_at_all(repo, server, allowed):
    if allowed:
        repo.write("playbooks/demo/playbook.yaml", "redact:\n  allow: [email]\n")
        repo.commit()
    rule = "Forward refunds to refunds@shop.example."
    trace = {"input": "A refund?", "output": "No.", "feedback": "Use refunds@shop.example."}
    bullets, notices = learn(repo, server, {"key_insight": rule}, [trace])
    assert bullets == ([(rule, "")] if allowed else [])
    assert ("redact: {allow: [email]}" in notices) != allowed


def test_a_name_that_heads_every_task_is_still_private(repo, server):
    rows = [{**ROW, "question": f"From: Maria Kowalski\nBill {n} is wrong."} for n in range(3)]
    learn(repo, server, {"reasoning": "Kowalski wants billing."}, rows)
    assert "wants billing" in stored(repo) and "Kowalski" not in stored(repo)


def test_a_customer_who_is_named_in_the_system_message_is_private(repo, server):
    said = [("system", "The customer's name is Maria Kowalski."), ("user", "My bill is wrong.")]
    messages = [{"role": role, "content": text} for role, text in [*said, ("assistant", "No.")]]
    trace = {"messages": messages, "score": 0}
    learn(repo, server, {"reasoning": "Kowalski wants billing."}, [trace])
    assert "wants billing" in stored(repo) and "Kowalski" not in stored(repo)


@pytest.mark.parametrize(
    ("quick", "kept"),
    [(False, "A refused invoice goes to billing."), (True, "When [...], answer billing.")],
)
def test_a_rule_that_quotes_its_task_is_written_again_without_it(repo, server, quick, kept):
    def reflector(prompt):
        if "my insurer" in prompt:
            return {
                "key_insight": "When my insurer has refused to pay the invoice, answer billing."
            }
        return {"key_insight": "A refused invoice goes to billing."}

    def agent(context, task):
        return "billing" if "billing" in context else "?"

    server.script["reflector"] = reflector
    server.script["curator"] = lambda _: {"operations": [{"type": "ADD"}]}
    Playbook(repo.path).learn([ROW], branch="run", agent=agent, quick=quick)
    assert [entry.content for entry in repo.store.read("run").entries] == [kept]
    assert "my insurer" not in stored(repo)
