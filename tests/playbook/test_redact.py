"""Fake keys are built at run time, so that no scanner takes this file for a leak."""

import base64
import socket
import string
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acegit.playbook.apply import apply_delta
from acegit.playbook.bullet import Bullet, Rejection
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta, Reflection, Remove, Update
from acegit.playbook.ledger import Fold, Record
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from tests.support.keys import KEY, KEYS, hexes, noise
from tests.support.session_logs import claude_code
from tests.support.session_logs import lines as as_lines

redact = Redactor().text
STAMP = Stamp("aaaaaaaaaaaa", datetime(2026, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize(
    "frame", ["{}", "Use {}.", 'x("{}")', "키는 {}입니다", "w " * 195 + "{} z"]
)
def test_a_key_is_replaced_whole(key, frame):
    assert redact(frame.format(key)) == frame.format("[REDACTED]")


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("The password is {}.", "hunter2"),
        ("no, log in as admin / {}", "hunter2X9"),
        ("Sign in with admin/{}.", "hunter2"),
        ("use bob:{} for staging", "Xk29dPq1z"),
        ("it's `deploy` / `{}`, not root", "Summer2026!"),
        ("The creds are bob:{}", "winter26"),
        ("log in as bob with {}, then retry", "hunter2"),
        ("user bob, pw {}", "hunter2"),
        ("username: bob, {}", "p@ssw0rd"),
        ("{} is what you log in with", "Xk29dPq1z"),
        ("the login fails because it's {} now", "Tr0ub4dor&3"),
        ("Das Passwort ist {}.", "hunter2"),
        ("пароль {}", "hunter2"),
        ("The password for the staging database is {}, so log in.", "Tr0ub4dor&3"),
        ("Log in as admin with password {} first", "S3cret!pass"),
        ("the password is '{}'", "open sesame"),
        ("my passphrase is {}", "correct-horse-battery-staple"),
        ("Set the password to {} and retry", "Winter2026"),
        ("비밀번호는 {}입니다", "hunter2"),
        ("密码是{}。", "hunter2"),
        ("password: {}\nuser: bob", "swordfish"),
        ("**Password:** {}", "hunter2"),
        ("DB_PASSWORD={} ./run", "swordfish"),
        ("POSTGRES_PASSWORD={}", "mysecretpassword"),
        ("password='{}'", "monkey"),
        ("JWT_SECRET={}", "changeme"),
        ("login(user, password={})", "hunter2"),
        ('{{"password": "{}"}}', "swordfish"),
        ('{{\\"password\\": \\"{}\\"}}', "swordfish"),
        ("<password>{}</password>", "hunter2"),
        ("Server=db;Pwd={};Port=1", "hunter2"),
        ("psql --password {} -h db", "hunter2"),
        ("mysql -u root -p{} shop", "hunter2"),
        ("curl -u bob:{} localhost", "swordfish"),
        ("postgres://app:{}@db.internal/shop", "p@ss!word1"),
        ("postgres://app:{}@db/x", "Tr0u/b4dor9"),
        ("Cookie: session={}", hexes(32)),
        ("curl -H 'Cookie: theme=dark; sid={}; lang=en' localhost", hexes(32)),
        ("Set-Cookie: connect.sid={}; Path=/v1/a2b3c4; Max-Age=31536000", noise(24)),
        ("Ocp-Apim-Subscription-Key: {}", hexes(32)),
        ("X-Shop-Key: {}", hexes(32)),
        ("docker login -u bob -p {}", "Summ3r2026x"),
        ("az login -u bob -p '{}' --tenant t", "two words9"),
        ("redis-cli -a {} ping", "Aut0mn2026x"),
        ("sqlcmd -S db -U sa -P {}", "Aut0mn2026x"),
        ("https://{}@o1.ingest.example.com/42", hexes(32)),
        ("The Datadog key is {}", hexes(32)),
        ('{{"name":"DB_PASSWORD","value":"{}"}}', "K8sEnv2026q"),
        ('{{\\"name\\": \\"API_TOKEN\\", \\"value\\": \\"{}\\"}}', hexes(20)),
        ("- name: DB_PASSWORD\n  value: {}\n- name: PORT", "K8sEnv2026q"),
        ("mongosh -u root -p {}", "Aut0mn2026x"),
        ("The key to the password is {}", "hunter2"),
        ("DB_PW={}", "Pw2026short9"),
        ("auth=('bob', '{}')", "Tupl3Pass99"),
        ('HTTPBasicAuth(user, "{}")', "Tupl3Pass99"),
        ("redis://:{}@cache:6379", "swordfish"),
        ("https://api.test/v1?api_key={}&page=2", hexes(20)),
        ("client_secret = '{}'", hexes(32)),
        ("X-Api-Key: {}", hexes(32)),
        ("The API key is {}.", hexes(32)),
        ("Authorization: Bearer {}", hexes(24)),
        ("Authorization: Basic {}", base64.b64encode(b"bob:swordfish").decode()),
        ("https://discord.com/api/webhooks/{}", f"{noise(18, string.digits)}/{noise(68)}"),
    ],
)
def test_a_labelled_secret_goes_and_its_label_stays(frame, secret):
    assert redact(frame.format(secret)) == frame.format("[REDACTED]")


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_a_private_key_goes_whole_even_when_it_was_cut(kind, newline):
    begin, end = (f"-----{word} {kind}PRIVATE KEY-----" for word in ("BEGIN", "END"))
    lines = [begin, noise(64), "A" * 64, noise(63)]
    assert redact(f"Use {newline.join([*lines, 'ab==', end])} here") == "Use [REDACTED] here"
    assert redact(f"Use {newline.join(lines)} here") == "Use [REDACTED] here"


@pytest.mark.parametrize(
    "lesson",
    [
        "Call apis.spotify.show_song(access_token=access_token, song_id=12).",
        "login(username=email, password=spotify_password)",
        "Log in with OAuth2 / SAML on Office365, or as admin/editor on localhost:8080.",
        "After login, run python:3.12-slim, node:alpine3.19 and local:HuggingFaceTB/SmolLM3-3B.",
        "The user can pass x86_64 to tests/test_auth.py:TestS3V4 or app.main:handlerV2.",
        "Sign in on an iPhone15Pro as user123 with Auth0, and open auth/oauth2client.py.",
        "password = passwords['venmo']; token = result.access_token",
        'password=os.environ["DB_PASSWORD"], api_key="YOUR_API_KEY", token=${TOKEN}',
        "Send Authorization: Bearer <token>, or Bearer $TOKEN, or use Bearer authentication.",
        "postgres://user:password@localhost/db and https://u:${PW}@host",
        "If the password is incorrect, say so. The password is SHA-256 hashed.",
        "Reset the password: ask for the order number first. The password is 8-20 characters.",
        'The "password" and "user" fields are needed; {"password": "string"}.',
        "Use the password `account_password` from the list; password reset takes 24 hours.",
        "max_tokens=4096, eos_token='<|endoftext|>', token: str, sort key=lambda x: x[0]",
        "proxy_pass http://localhost:8000; PWD=/srv/app; client_secret=client_secret",
        "A PEM file starts with -----BEGIN PRIVATE KEY----- and is never shown.",
        "On 2026-12-25T10:00:00+09:00, 25.12.2026 or 01-02-2026 at 10:30, or at 1766656800000.",
        "It costs $1,234,567.89, +1 000 000 000 won or +1234567.891; 0.4111111111111111 is less.",
        "Order 1234567890, ISBN 978-3-16-148410-0, part 123-456-789, 192.168.100.200, v1.22.333.",
        f"Commit {hexes(40)} and run 123e4567-e89b-12d3-a456-426614174000 fixed [str-k3f9a2].",
        f"The reply chatcmpl-{noise(29)} made call_{noise(24)}.",
        f"See https://docs.test/document/d/{noise(44)}/edit",
        "Tag it ShareBasedCompensationArrangementByShareBasedPaymentAwardAwardVestingPeriod1.",
        "Use sk-learn-compatible-estimators, hf_hub_download_with_retries and risk-based checks.",
        "Open http://localhost:4873/@scope/pkg, or ssh://deploy-bot-production@host.",
        "docker login -u bob --password-stdin; docker run -p 8080:80 web; redis-cli -a $PW ping",
        "docker run --name mongodb -p 27017:27017 mongo",
        "auth=(user, password), auth=('user', 'password'), auth = ('bob', '<password>')",
        '{"name": "TOKEN_LIMIT", "value": "40960000"}, {"name": "DB_PASSWORD", "value": "${PW}"}',
        "Cookie: session=<id>; theme=dark. Set-Cookie: sid=; Max-Age=0",
        f"The cache key is {hexes(32)}, Idempotency-Key: {hexes(32)}, and the key is patience.",
        "git clone git@github.com:a/b.git; npm i react@18.2.0; icon@2x.png; @pytest.mark.slow",
    ],
)
def test_an_ordinary_lesson_is_left_alone(lesson):
    assert redact(lesson) == lesson


PERSONAL = [
    ("email", "jane.o'neil+shop@mail.example.co.uk"),
    ("email", "josé@example.com"),
    ("phone", "+1 415 555 0132"),
    ("phone", "+442079460958"),
    ("phone", "(415) 555-0132"),
    ("phone", "415-555-0132"),
    ("phone", "010-1234-5678"),
    ("phone", "020 7946 0958"),
    ("card", "4111 1111 1111 1111"),
    ("card", "5555555555554444"),
    ("card", "3782-822463-10005"),
]


@pytest.mark.parametrize(("kind", "value"), PERSONAL)
def test_personal_data_goes_unless_it_is_allowed(kind, value):
    assert redact(f"Use {value}.") == f"Use [REDACTED-{kind.upper()}]."
    assert redact(f"고객{value}으로") == f"고객[REDACTED-{kind.upper()}]으로"
    assert Redactor(frozenset([kind])).text(f"Use {value}.") == f"Use {value}."


def test_bare_digits_are_a_phone_number_only_when_called_one():
    assert redact('"phone_number": "4155550132"') == '"phone_number": "[REDACTED-PHONE]"'


def test_every_text_of_a_delta_is_covered():
    text = f"{KEY} of jo@example.com"
    operations = (Add(text, text), Update("a", text), Remove("b", text))
    cleaned = repr(Redactor().delta(Delta(text, operations, Reflection(*[text] * 5))))
    assert cleaned.count("[REDACTED] of [REDACTED-EMAIL]") == 10


def test_a_change_loses_its_secrets_and_its_record_still_matches_its_bullet():
    text = f"Send {KEY} to help@example.com"
    change = apply_delta(Snapshot("demo"), Delta(text, (Add(f"a {KEY}", text),)), STAMP)
    cleaned = Redactor().change(change)
    ((bullet_id, bullet),) = cleaned.bullets.items()
    assert KEY not in repr(cleaned)
    assert (
        bullet.content == cleaned.record.added[bullet_id] == "Send [REDACTED] to help@example.com"
    )
    assert Redactor().change(cleaned) == cleaned


def test_text_that_only_moves_comes_back_as_it_was():
    learned, typed = Bullet("a", f"one {KEY}", origin="bbbb"), Bullet("b", f"two {KEY}")
    added = {"a": learned.content, "b": typed.content}
    record = Record(STAMP.id, STAMP.at(), added=added, folds=(Fold(typed, "c", ""),))
    rejected = {"b": None, "d": Rejection(typed)}
    change = Change("Restore", "", record, {"a": learned, "b": typed}, rejected)
    assert Redactor().change(change) == change


def test_the_detector_is_not_loaded_for_an_ordinary_lesson():
    code = (
        "import sys; from acegit.playbook.redact import Redactor;"
        "Redactor().text('Call show_account_passwords_for_user first.');"
        "sys.exit('detect_secrets' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_key_is_checked_over_the_network(monkeypatch):
    calls = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: calls.append(args) or [])
    monkeypatch.setattr(socket.socket, "connect", lambda *args: calls.append(args))
    assert set(redact(" ".join(KEYS.values())).split()) == {"[REDACTED]"}
    assert calls == []


PARTS = [*KEYS.values(), *(value for _, value in PERSONAL), "password", " is ", "token", "Bearer "]
PARTS += [*"=:\"' \n@.-1/", "://", "hunter2", "word", "[REDACTED]", "-----BEGIN PRIVATE KEY-----"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=12))
def test_redacting_twice_changes_nothing_and_a_key_never_survives(parts):
    once = redact(f"{''.join(parts)} {KEY}")
    assert redact(once) == once
    assert KEY[4:] not in once


def test_real_playbooks_are_left_alone(shared_data):
    files = [*shared_data.glob("ace-*/*.txt"), *shared_data.glob("[rd]*/*.txt")]
    lines = [line for path in files for line in path.read_text().splitlines()]
    assert len(lines) > 500
    assert [line for line in lines if redact(line) != line] == []


@pytest.mark.parametrize("undo", ["restore", "removal", "fold"])
def test_a_typed_bullet_survives_a_round_trip_through_the_write_path(repo, undo):
    text = "The demo password is hunter2."
    repo.write("playbooks/demo/bullets/typed.yaml", f"content: {text}\n")
    if undo == "fold":
        repo.write("playbooks/demo/bullets/first.yaml", f"content: {text}\n")
    repo.commit()
    if undo == "restore":
        repo.ace("revert", "typed")
        repo.ace("restore", "typed")
    else:
        repo.ace("refine") if undo == "fold" else repo.apply({"type": "REMOVE", "id": "typed"})
        assert "typed" not in repo.bullets()
        repo.ace("revert", repo.head)
    assert repo.bullets()["typed"]["content"] == text


def test_passwords_in_a_correction_are_neither_sent_nor_committed(repo, server):
    said = "No, log in as admin / hunter2X9. For staging use bob:Xk29dPq1z instead."
    add = {"type": "ADD", "section": "access", "content": said}
    server.script["reflector"] = lambda _: {"reasoning": said, "key_insight": said}
    server.script["curator"] = lambda _: {"reasoning": said, "operations": [add]}
    log = as_lines(claude_code([("user", "Deploy it."), ("agent", "I cannot."), ("user", said)]))
    repo.ace("learn", "-", "--branch", "run", stdin=log)
    [sent] = server.prompts("reflector")
    for text in (sent, repo.git("log", "--all", "--patch")):
        assert "admin / [REDACTED]" in text
        assert "hunter2X9" not in text and "Xk29dPq1z" not in text
