"""Operations and deltas, in the JSON that `acegit apply` reads."""

import json


def add(text, section="strategies"):
    return {"type": "ADD", "section": section, "content": text}


def vote(bullet_id, counter="helpful", increment=1):
    return {
        "type": "UPDATE_COUNTER",
        "bullet_id": bullet_id,
        "counter": counter,
        "increment": increment,
    }


def delta(*operations):
    return json.dumps({"operations": operations})


def update(bullet_id, content):
    return {"type": "UPDATE", "bullet_id": bullet_id, "content": content}


def remove(bullet_id):
    return {"type": "REMOVE", "bullet_id": bullet_id, "reason": "Wrong"}
