"""A support agent on the plain `openai` client. Run it in a repository that has a playbook.

python openai_client.py "Can I return a gift card?"
"""

import os
import sys

from openai import OpenAI

from acegit import Live

CITE = "Name the playbook bullets that you rely on by their ids, in brackets."

live = Live(".")
context = live.context()
messages = [
    {"role": "system", "content": f"You answer customers. {CITE}\n\n{context.text}"},
    {"role": "user", "content": sys.argv[1]},
]
reply = OpenAI().chat.completions.create(
    model=os.environ.get("OPENAI_MODEL", "gpt-4.1-mini"), messages=messages
)
print(f"{reply.choices[0].message.content}\n(playbook {context.commit[:12]})")

complaint = input("What was wrong? Press Enter if nothing was. ").strip()
live.report(messages, reply, feedback=complaint, score=not complaint)

# A server just goes on. A script waits, or leaves the outcome in the queue for its next run.
print(live.wait())
