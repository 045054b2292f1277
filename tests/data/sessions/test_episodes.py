import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acegit.data.sessions.corrections import is_correction
from acegit.data.sessions.read import read_named_log, without_copies
from tests.support.keys import KEY
from tests.support.session_logs import PNPM, claude_code, codex, cursor, gemini, lines

WITH_RESULTS = [claude_code, codex, gemini]
ASK = ("user", "Make the checkout tests pass.")


def read(records, notify=lambda notice: None):
    log = lines(records) if isinstance(records, list) else records
    return read_named_log(log, "s1.jsonl", notify)


def feedback(records):
    return [sample.feedback for sample in read(records)]


@pytest.mark.parametrize("tool", [*WITH_RESULTS, cursor])
def test_a_correction_is_an_episode_with_the_steps_before_it(tool):
    (sample,) = read(tool([*PNPM, ("agent", "Done."), ("user", "Thanks, now commit it.")]))
    assert sample.input == "Add a date library to the project."
    assert sample.output.startswith("tool call: shell(npm install dayjs)")
    assert sample.output.endswith("assistant: I installed dayjs.")
    assert sample.feedback.endswith("the agent and said: No, we use pnpm here, never npm.")
    assert (sample.score, sample.time) == (0, "2026-03-01T10:00:00.000000Z")
    assert sample.source.endswith(" session s1")


@pytest.mark.parametrize("tool", [*WITH_RESULTS, cursor])
def test_an_interruption_counts_unless_the_person_only_goes_on(tool):
    start = [ASK, ("run", "make all", "", 0), ("stop",)]
    assert feedback(tool([*start, ("user", "Only the unit tests.")])) == [
        "The user interrupted the agent and said: Only the unit tests."
    ]
    assert feedback(tool([*start, ("user", "sorry, continue")])) == []
    assert feedback(tool([ASK, ("stop",), ("user", "Make the cart tests pass.")])) == []


@pytest.mark.parametrize("tool", WITH_RESULTS)
def test_a_refusal_is_one_episode_wherever_its_reason_stands(tool):
    reason = "The user refused the tool call and said: Open a pull request."
    at_once = [("refuse", "git push", "Open a pull request.")]
    later = [("refuse", "git push", ""), ("refuse", "git tag v1", ""), ("stop",)]
    for steps in (at_once, [*later, ("user", "Open a pull request.")]):
        (sample,) = read(tool([ASK, *steps]))
        assert sample.feedback == reason
        assert "shell(git push)\ntool error: refused" in sample.output
    went_on = [ASK, ("refuse", "git push", ""), ("run", "gh pr create", "", 0)]
    assert feedback(tool(went_on)) == ["The user refused the tool call."]


@pytest.mark.parametrize("tool", WITH_RESULTS)
@pytest.mark.parametrize(
    ("failed", "error", "between", "worked", "is_episode"),
    [
        ("npm test", "This project needs pnpm", [], "pnpm test", True),
        ("pytest -q", "ImportError", [("run", "ls", "", 0)], "uv run pytest -q", True),
        ("tox", "tox: command not found", [], "make check", True),
        ("make test", "no database", [("run", "docker compose up -d", "", 0)], "make test", True),
        ("pytest", "1 failed", [("edit", "cart.py")], "pytest", False),
        ("pytest", "timed out", [], "pytest", False),
        ("pytest a.py", "1 failed", [], "pytest b.py", False),
        ("bun run lint", "1 error", [], "bun run test | tail -5", False),
        ("grep -r cart", "", [], "grep -ri cart", False),
    ],
)
def test_a_failed_command_counts_if_another_way_then_worked(
    tool, failed, error, between, worked, is_episode
):
    steps = [ASK, ("run", failed, error, 1), *between, ("run", worked, "ok", 0)]
    expected = f"This command failed: {failed}\nThen this one worked: {worked}"
    assert feedback(tool(steps)) == ([expected] if is_episode else [])


def test_codex_commands_that_end_in_a_later_call_and_its_first_format_are_read():
    def call(number, arguments, output):
        made = {"type": "function_call", "name": "exec_command", "call_id": number}
        result = {"type": "function_call_output", "call_id": number, "output": output}
        return {**made, "arguments": json.dumps(arguments)}, result

    records = [
        {"id": "old", "instructions": None},
        {"record_type": "state"},
        *call("1", {"cmd": "npm test"}, "Process running with session ID 7\nOutput:\n"),
        *call("2", {"session_id": 7}, "Process exited with code 1\nOutput:\nUse pnpm"),
        *call("3", {"cmd": "pnpm test"}, '{"output": "ok", "metadata": {"exit_code": 0}}'),
    ]
    (sample,) = read(records)
    assert sample.source == "Codex session old"
    assert "shell(npm test)\ntool error: Use pnpm" in sample.output


def test_geminis_older_log_is_one_indented_object():
    header, *messages = gemini(PNPM)
    whole = json.dumps({**header, "messages": messages[1::2]}, indent=2).encode()
    assert feedback(whole) == feedback(gemini(PNPM)) != []


@pytest.mark.parametrize(
    "change",
    [
        {"isMeta": True},
        {"isSidechain": True},
        {"isCompactSummary": True},
        {"origin": {"kind": "task-notification"}},
        {"message": {"content": "<system-reminder>No, never do that.</system-reminder>"}},
        {"message": {"content": "<bash-stdout>a</bash-stdout><bash-stderr>No, stop</bash-stderr>"}},
        {"message": {"content": "<task-notification>Done</task-notification>\nNever poll it."}},
        {"message": {"content": "Stop hook feedback: don't stop."}},
        {"message": {"content": "Thanks. <system-reminder>\nNever guess.\n</system-reminder>"}},
    ],
)
def test_injected_text_is_not_the_persons(change):
    *records, last = claude_code(PNPM)
    assert feedback([*records, {**last, **change}]) == []


def test_a_correction_typed_while_the_agent_works_counts():
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "No, pnpm"}}
    assert feedback([*claude_code(PNPM[:3]), queued])[0].endswith("No, pnpm")


def test_secrets_are_redacted_before_a_text_is_cut():
    steps = [
        ("user", f"Deploy with {KEY} for jo@example.org."),
        ("run", f"{'x' * 120} {KEY} {'y' * 900}", f"at /srv/shop/app.py {KEY}", 1),
        ("user", f"No, that's wrong: {KEY}"),
    ]
    (sample,) = read(claude_code(steps))
    sent = f"{sample.input} {sample.output} {sample.feedback}"
    assert KEY[:9] not in sent
    assert "jo@" not in sent
    assert "at ./app.py [REDACTED]" in sent


def test_a_resumed_session_repeats_nothing_but_another_session_counts():
    def recorded(session, uuid):
        return read([{**record, "uuid": uuid * 36} for record in claude_code(PNPM, session)])

    samples = [*recorded("s1", "a"), *recorded("s2", "a"), *recorded("s3", "b")]
    assert [sample.source[-2:] for sample in without_copies(samples)] == ["s1", "s3"]


STEPS = st.lists(
    st.sampled_from(
        [
            *PNPM,
            ("stop",),
            ("edit", "a.py"),
            ("refuse", "git push", ""),
            ("refuse", "rm -r build", "Ask first."),
            ("run", "npm test", "failed", 1),
            ("run", "pnpm test", "ok", 0),
        ]
    ),
    max_size=12,
)


@settings(max_examples=40)
@given(st.sampled_from(WITH_RESULTS), STEPS, st.integers(0, 40))
def test_a_log_that_grows_keeps_its_episodes_and_their_keys(tool, steps, cut):
    records = tool([ASK, *steps])
    early, whole = read(records[: 1 + cut]), read(records)
    assert early == whole[: len(early)]
    assert len({sample.digest for sample in whole}) == len(whole)


@settings(max_examples=150)
@given(st.sampled_from([*WITH_RESULTS, cursor]), st.randoms(use_true_random=False))
def test_a_value_of_any_type_anywhere_raises_nothing(tool, random):
    def spoil(value):
        if random.random() < 0.04:
            return random.choice([None, 7, True, "\ud800", [], [[]], {}, {"type": {}}])
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return list(map(spoil, value)) if isinstance(value, list) else value

    first, *rest = tool([*PNPM, ("run", "make", "", 1), ("stop",), ("user", "Use just.")])
    for sample in read([first, *map(spoil, rest)]):
        assert f"{sample.input}{sample.output}{sample.feedback}{sample.source}".encode()


def test_broken_and_huge_lines_are_named_and_the_rest_is_read(monkeypatch):
    monkeypatch.setattr("acegit.data.sessions.log.LONGEST_RECORD", 1000)
    *start, last = claude_code(PNPM)
    log = lines([*start, {"image": "x" * 5000}]) + b"[" * 900 + b"\n" + lines([last]) + b'{"ty\xe2'
    notices = []
    (sample,) = read(log, notices.append)
    assert sample.place == "s1.jsonl, line 7"
    assert notices[0].startswith("s1.jsonl, line 5: left out 3 records")


def test_a_large_log_is_read_in_little_memory(tmp_path):
    path = tmp_path / "large.jsonl"
    path.write_bytes(lines(claude_code([ASK, *[("run", "make", "x" * 50_000, 0)] * 400, *PNPM])))
    tracemalloc.start()
    try:
        assert len(read(path)) == 1
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "row",
    [
        {"question": "2 + 2?", "answer": "4", "sessionId": "s1"},
        {"type": "user", "message": "Hello", "sessionId": "s1"},
        {"messages": [{"role": "user", "content": "Hello"}], "score": 1},
    ],
)
def test_other_data_is_no_session(row):
    assert read([row]) is None


@pytest.mark.parametrize(
    ("message", "corrects"),
    [
        ("Don\u2019t touch the generated files.", True),
        ("hmm, why did you delete the test?", True),
        ("Use pnpm, not npm", True),
        ("Tests go in tests/, not next to the source.", True),
        ("不要用 npm", True),
        ("No problem, carry on.", False),
        ("Now add a note to the README.", False),
        ("I don't know, pick one.", False),
        ("Look at this:\n```\nerror: do not call twice\n```", False),
    ],
)
def test_a_correction_is_told_by_its_wording(message, corrects):
    assert is_correction(message) == corrects


def test_a_complaint_counts_only_after_an_edit():
    complaint = ("user", "The cart page doesn't load.")
    assert len(read(claude_code([ASK, ("edit", "cart.py"), complaint]))) == 1
    assert read(claude_code([ASK, ("agent", "They pass already."), complaint])) == []


def codex_item(**payload):
    return {"type": "response_item", "payload": payload}


def script(call, source, *printed, status="Script completed"):
    texts = [f"{status}\nWall time 0.1 seconds\nOutput:\n", *printed]
    parts = [{"text": one if isinstance(one, str) else json.dumps(one)} for one in texts]
    return [
        codex_item(type="custom_tool_call", name="exec", call_id=call, input=source),
        codex_item(type="custom_tool_call_output", call_id=call, output=parts),
    ]


NPM = script(
    "a",
    "await tools.exec_command({cmd: 'ls'}); await tools.exec_command({cmd:`npm test`, tty: true})",
    {"exit_code": 0, "output": "src"},
    {"exit_code": 127, "output": "npm: command not found"},
)
RUN_PNPM = 'text(await tools.exec_command({"cmd": "pnpm test"}));'
PASSED = {"exit_code": 0, "output": "ok"}


def reported(records, command, code):
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["zsh", "-lc", command]}
    event = {"type": "item_completed", "item": {**item, "exit_code": code}}
    return [records[0], {"type": "event_msg", "payload": event}, records[1]]


@pytest.mark.parametrize(
    "then",
    [
        reported(script("b", RUN_PNPM, "ok"), "pnpm test", 0),
        reported(script("b", RUN_PNPM, PASSED), "pnpm test", 0),
        reported(script("b", "for (const cmd of all) tools.exec_command({cmd})"), "pnpm test", 0),
        script("b", RUN_PNPM, PASSED),
        [
            *script("b", RUN_PNPM, {"session_id": 7, "output": ""}),
            *script("c", "text(await tools.write_stdin({session_id: 7}))", PASSED),
        ],
        [
            *script("b", RUN_PNPM, status="Script running with cell ID 3"),
            codex_item(type="function_call", name="wait", call_id="c", arguments='{"cell_id":"3"}'),
            script("c", "", PASSED)[1],
        ],
    ],
)
def test_the_commands_in_a_codex_program_are_followed(then):
    assert feedback([*codex([ASK]), *NPM, *then]) == [
        "This command failed: npm test\nThen this one worked: pnpm test"
    ]


def test_a_codex_program_that_hides_the_exit_code_shows_no_recovery():
    assert feedback([*codex([ASK]), *NPM, *script("b", RUN_PNPM, "1 test failed")]) == []


@pytest.mark.parametrize("heading", ["## My request:", "## My request for Codex:"])
def test_what_the_codex_editor_adds_is_not_the_persons_words(heading):
    typed = f"# Context from my IDE setup:\n\n## Active file: a.ts\n\n{heading}\nNo, use pnpm."
    assert feedback(codex([*PNPM[:3], ("user", typed)])) == [
        "The user corrected the agent and said: No, use pnpm."
    ]


def test_a_gemini_history_that_is_written_again_counts_once_but_a_real_repeat_counts():
    def history(prefix):
        said = [("user", ASK[1]), ("gemini", "Ran npm."), ("user", "No, pnpm."), ("gemini", "Yes.")]
        return [{"id": f"{prefix}{n}", "type": t, "content": c} for n, (t, c) in enumerate(said)]

    log = [{"sessionId": "s", "projectHash": "h"}, *history("a")]
    for prefix in "bc":
        log += [*history(prefix), {"$set": {"messages": history(prefix)}}]
    assert len(read(log)) == 1
    again = history("d")[2:]
    assert len(read([*log, *again, {"$set": {"messages": [*history("c"), *again]}}])) == 2
