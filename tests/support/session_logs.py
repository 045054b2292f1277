"""Made-up sessions, written in each tool's format from one list of steps."""

import json
from itertools import count

NOW = "2026-03-01T10:00:00.000Z"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
# A step is ("user", text), ("agent", text), ("run", command, output, exit status), ("edit", path),
# ("refuse", command, reason) or ("stop",).
PNPM = [
    ("user", "Add a date library to the project."),
    ("run", "npm install dayjs", "added 1 package", 0),
    ("agent", "I installed dayjs."),
    ("user", "No, we use pnpm here, never npm."),
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def claude_code(steps, session="s1", folder="/srv/shop", time=NOW):
    records, calls = [], (f"toolu_{n}" for n in count())

    def add(role, content):
        about = {"sessionId": session, "cwd": str(folder), "timestamp": time}
        records.append({"type": role, **about, "message": {"role": role, "content": content}})

    def call(name, given, output, failed):
        made = next(calls)
        add("assistant", [{"type": "tool_use", "id": made, "name": name, "input": given}])
        result = {"type": "tool_result", "tool_use_id": made, "content": output}
        add("user", [{**result, "is_error": bool(failed)}])

    for kind, *more in steps:
        if kind == "run":
            call("Bash", {"command": more[0]}, *more[1:])
        elif kind == "edit":
            call("Edit", {"file_path": more[0]}, "Updated.", False)
        elif kind == "refuse":
            reason = more[1] and f" To tell you how to proceed, the user said:\n{more[1]}"
            call("Bash", {"command": more[0]}, REFUSAL + reason, True)
        elif kind == "stop":
            add("user", [{"type": "text", "text": "[Request interrupted by user]"}])
        else:
            add("user" if kind == "user" else "assistant", more[0])
    return records


def codex(steps, session="s1", folder="/srv/shop", time=NOW):
    records, calls = [], (f"call_{n}" for n in count())

    def add(wrapper, **payload):
        records.append({"timestamp": time, "type": wrapper, "payload": payload})

    def say(role, text):
        add("response_item", type="message", role=role, content=[{"type": "text", "text": text}])

    def call(command, output):
        made, given = next(calls), json.dumps({"command": ["bash", "-lc", command]})
        add("response_item", type="function_call", name="shell", arguments=given, call_id=made)
        add("response_item", type="function_call_output", call_id=made, output=output)

    add("session_meta", id=session, cwd=str(folder))
    say("user", "# AGENTS.md instructions for /srv\n\n<INSTRUCTIONS>Never guess.</INSTRUCTIONS>")
    say("user", f"<environment_context>\n<cwd>{folder}</cwd>\n</environment_context>")
    for kind, *more in steps:
        if kind == "run":
            call(more[0], f"Exit code: {more[2]}\nWall time: 1 seconds\nOutput:\n{more[1]}")
        elif kind == "edit":
            call(f"apply_patch {more[0]}", "Success.")
        elif kind == "refuse":
            call(more[0], "exec command rejected by user")
            if more[1]:
                say("user", more[1])
        elif kind == "stop":
            say("user", "<turn_aborted>\nThe user interrupted the turn.\n</turn_aborted>")
            add("event_msg", type="turn_aborted", reason="interrupted")
        else:
            say("user" if kind == "user" else "assistant", more[0])
            add("event_msg", type=f"{kind}_message", message=more[0])
    return records


def gemini(steps, session="s1", folder=None, time=NOW):
    records = [{"sessionId": session, "projectHash": "0" * 64}]

    def add(kind, content, **more):
        about = {"id": f"m{len(records)}", "timestamp": time, "type": kind, "content": content}
        records.extend([about, {**about, **more}])

    def call(name, given, status, output=""):
        result = [{"functionResponse": {"response": {"output": output}}}]
        made = {"id": f"c{len(records)}", "name": name, "args": given, "result": result}
        add("gemini", "", toolCalls=[{**made, "status": status}])

    for kind, *more in steps:
        if kind == "run":
            output = f"Output: {more[1]}\nExit Code: {more[2]}"
            call("run_shell_command", {"command": more[0]}, "success", output)
        elif kind == "edit":
            call("replace", {"file_path": more[0]}, "success")
        elif kind == "refuse":
            call("run_shell_command", {"command": more[0]}, "cancelled")
            if more[1]:
                add("user", more[1])
        elif kind == "stop":
            add("info", "Request cancelled.")
        else:
            add("user" if kind == "user" else "gemini", [{"text": more[0]}])
    return records


def cursor(steps, session=None, folder=None, time=None):
    records = []
    stamp = "<timestamp>Sunday, Mar 1, 2026, 3:30 PM (UTC+5:30)</timestamp>"
    for kind, *more in steps:
        if kind == "stop":
            records.append({"type": "turn_ended", "status": "error", "error": "User aborted"})
            continue
        part = {"type": "text", "text": more[0]}
        if kind == "user":
            part["text"] = f"{stamp}\n<user_query>\n{more[0]}\n</user_query>"
        elif kind == "run":
            part = {"type": "tool_use", "name": "Shell", "input": {"command": more[0]}}
        role = "user" if kind == "user" else "assistant"
        records.append({"role": role, "message": {"content": [part]}})
    return records
