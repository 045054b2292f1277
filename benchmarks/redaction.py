"""Time redaction as a text grows, and count its alarms in files that hold no secret.

Usage: python benchmarks/redaction.py [FILE ...]
"""

import sys
import time
from pathlib import Path

from acegit.playbook.redact import MARK, Redactor
from acegit.playbook.redact.private import PrivateText
from acegit.playbook.settings import PERSONAL_DATA
from acegit.playbook.visible import visible

SECRETS_ONLY = Redactor(frozenset(PERSONAL_DATA))

# Ordinary prose, and the repeats that make a careless pattern quadratic.
UNITS = [
    "If the password is wrong, call login(token=token) again on 2026-12-25. ",
    "9f2c41d07be39f2c41d07be39f2c41d07be39f2c ",
    *("a", "a1", "aB3", "1 ", "a.", "a@", " ", "sk-", "sk-a1.", "eyJ1", "://a:", "xoxb-1-"),
    *(
        "password=",
        "password is '",
        "token for ",
        "curl ",
        "Bearer ",
        "Cookie: a=",
        "docker login ",
        "name=a value=",
        "key is ",
        "auth=(",
        "://a:b/",
        "a\u200b",
        "-----BEGIN PRIVATE KEY-----",
        *("Ann ", "my name is ", "1 Mill ", "ул. ", "a-", "1.", "王", "a:", "log in as "),
    ),
]


def seconds(unit: str, size: int) -> float:
    text = unit * (size // len(unit))
    start = time.process_time()
    Redactor().text(text)
    PrivateText(records=[text]).mask(text[:2000])
    return time.process_time() - start


def main() -> None:
    print(f"loading the detector: {seconds('a1', 40):.2f} s")
    for unit in UNITS:
        small, large = seconds(unit, 20_000), seconds(unit, 200_000)
        print(f"{unit[:30]!r:34} 200 kB in {large:5.2f} s, {large / small:4.1f} times 20 kB")
    for name in sys.argv[1:]:
        lines = [line for line in Path(name).read_text("utf-8").splitlines() if line.strip()]
        secret = list(filter(SECRETS_ONLY.finds, lines))
        personal = sum(SECRETS_ONLY.text(line) != Redactor().text(line) for line in lines)
        invisible = sum(visible(line) != line for line in lines)
        print(
            f"{Path(name).name}: {len(lines)} lines; {len(secret)} with a secret, "
            f"{personal} with personal data, {invisible} with invisible characters"
        )
        for line in secret:
            redacted = SECRETS_ONLY.text(line)
            print(f"    {redacted[max(0, redacted.find(MARK) - 60) :][:120]}")


if __name__ == "__main__":
    main()
