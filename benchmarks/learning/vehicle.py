"""The turns of BFCL's multi-turn set (Apache-2.0) in which a car's engine is to be started.

The engine starts only with the doors locked and the brake pedal fully pressed. No tool's
description says so. A turn is right if it leaves the car in the same state as BFCL's own calls do.
Unlike in BFCL, the second call that the car refuses ends the turn. Otherwise the errors lead an
agent through, and written rules gain nothing.
"""

import ast
import json
import random
from copy import deepcopy
from importlib.resources import files
from pathlib import Path

from acegit.ace.schemas import list_of, one_of, record
from learning.tasks import Rows, Task

_MOST_STEPS = 10
_TRAIN, _VALIDATION = 10, 5
_FINISH = "finish"
_INSTRUCTION = """\
You operate a car for its driver, one tool call at a time, and you are told the result of each.
Reply with one line of JSON: the "tool" and its "arguments". When all is done, call finish.
"""
_RULES = """\
- Before startEngine, always call lockDoors with unlock false and all four doors.
- Before startEngine, always call pressBrakePedal with pedalPosition 1.0.
- Do not use activateParkingBrake or fillFuelTank unless the driver asks for it.
"""


def vehicle(folder: Path) -> Task:
    tools = {tool["name"]: tool for tool in _lines("multi_turn_func_doc/vehicle_control.json")}
    rows = _turns(set(tools))
    used = {call.partition("(")[0] for row in rows for call in row["calls"]}
    offered = [tool for name, tool in tools.items() if name in used]
    random.Random(0).shuffle(rows)
    splits = rows[:_TRAIN], rows[_TRAIN : _TRAIN + _VALIDATION], rows[_TRAIN + _VALIDATION :]

    def agent(client, model, after_error=None):
        return _Driver(client, model, offered, after_error).drive

    return Task("Operate a car by its tools.", *splits, _judge, agent, _RULES)


def _lines(name: str) -> list[dict]:
    text = (files("bfcl_eval") / "data" / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def _turns(tools: set[str]) -> Rows:
    """Each turn stands alone, and starts from the state that the right earlier calls leave."""
    name = "BFCL_v4_multi_turn_base.json"
    right = {row["id"]: row["ground_truth"] for row in _lines(f"possible_answer/{name}")}
    rows = []
    for story in _lines(name):
        earlier: list[str] = []
        for messages, calls in zip(story["question"], right[story["id"]], strict=True):
            names = {call.partition("(")[0] for call in calls}
            if "startEngine" in names and names <= tools:
                car = story["initial_config"].get("VehicleControlAPI", {})
                row = {"car": car, "earlier": earlier, "calls": calls}
                rows.append({"question": messages[0]["content"], **row})
            earlier = earlier + [call for call in calls if call.partition("(")[0] in tools]
    return rows


def _car_after(row: dict, calls: list[str]):
    from bfcl_eval.eval_checker.multi_turn_eval.func_source_code import vehicle_control

    car = vehicle_control.VehicleControlAPI()
    car._load_scenario(deepcopy(row["car"]))
    for text in calls:
        call = ast.parse(text, mode="eval").body
        keywords = {one.arg: ast.literal_eval(one.value) for one in call.keywords}
        getattr(car, call.func.id)(*map(ast.literal_eval, call.args), **keywords)
    return car


class _Driver:
    """The agent. `after_error` gives the text that is shown after a tool's error."""

    def __init__(self, client, model: str, tools: list[dict], after_error) -> None:
        self._client, self._model, self._after_error = client, model, after_error
        self._system = _INSTRUCTION + "".join(map(_described, tools))
        calls = [record(tool=one_of(tool["name"]), arguments=_arguments(tool)) for tool in tools]
        schema = {"anyOf": [*calls, record(tool=one_of(_FINISH))]}
        self._form = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}

    def drive(self, context, task, row):
        car, usage, made, results = _car_after(row, row["earlier"]), [], [], []
        system = f"{self._system}\n{context}".strip()
        messages = [{"role": "system", "content": system}, {"role": "user", "content": task}]
        log = list(messages)
        refusals = 0
        # The same call with the same result is a loop, which ends the turn.
        while len(usage) < _MOST_STEPS and refusals < 2 and len(results) == len(set(results)):
            reply = self._client.chat.completions.create(
                model=self._model, messages=messages, temperature=0, response_format=self._form
            )
            usage.append(reply.usage)
            call = json.loads(reply.choices[0].message.content)
            if call["tool"] == _FINISH:
                break
            result = getattr(car, call["tool"])(**call["arguments"])
            told = json.dumps(result)
            arguments = ", ".join(f"{name}={value!r}" for name, value in call["arguments"].items())
            made.append(f"{call['tool']}({arguments})")
            results.append(f"{made[-1]} {told}")
            function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
            log.append({"role": "assistant", "tool_calls": [{"function": function}]})
            log.append({"role": "tool", "content": told})
            refusals += "error" in result
            if "error" in result and self._after_error:
                told += f"\n{self._after_error(result['error'])}"
            messages.append({"role": "assistant", "content": json.dumps(call)})
            messages.append({"role": "user", "content": told})
        return {"final_answer": "; ".join(made), "messages": log, "usage": usage}


def _described(tool: dict) -> str:
    about = tool["description"].partition("Tool description: ")[2]
    parameters = tool["parameters"]["properties"]
    lines = [f"- {tool['name']}({', '.join(parameters)}): {about}"]
    lines += [f"  {name}: {one['description'].strip()}" for name, one in parameters.items()]
    return "\n".join(lines) + "\n"


def _arguments(tool: dict) -> dict:
    schemas = {}
    for name, one in tool["parameters"]["properties"].items():
        _, _, choices = one["description"].partition("[Enum]: ")
        if choices:
            schemas[name] = one_of(*json.loads(choices))
        else:
            schemas[name] = {"type": one["type"].replace("float", "number")}
        if one["type"] == "array":
            schemas[name] = list_of(schemas[name], maxItems=4)
    return record(**schemas)


def _judge(task, answer, label, row):
    """Make the agent's calls again. Name what is wrong, and not what would have been right."""
    car = _car_after(row, [*row["earlier"], *filter(None, answer.split("; "))])
    wanted = _car_after(row, [*row["earlier"], *row["calls"]])
    if car == wanted:
        return 1, "All is as the driver asked."
    if car.engine_state != wanted.engine_state:
        return 0, "The engine is not running."
    public = [name for name in vars(car) if not name.startswith("_")]
    wrong = [name for name in public if getattr(car, name) != getattr(wanted, name)]
    return 0, f"The driver did not want this {' and '.join(wrong)}."
