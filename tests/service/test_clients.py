"""`Live(url)`, OpenTelemetry's exporter and the TypeScript example, against a real service."""

import os
import pickle
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from acegit import AcegitError, InputError, Live
from acegit.serve.spans import expire_unclaimed
from tests.support.forges import tool
from tests.support.production import review_branches, texts
from tests.support.service import TOKEN, eventually

ROOT = Path(__file__).parents[2]


def test_live_gives_the_services_context_and_follows_a_merge(repo, serve):
    repo.write("playbooks/demo/playbook.yaml", "format: 1\nsections: [b, a]\n")
    repo.commit()
    repo.add("Parcels go by sea.", "a")
    repo.vote(repo.add("Refunds take five days.", "b"))
    service = serve()
    with closing(Live(service.url, "demo")) as live:
        for task, budget in [(None, None), ("parcels", None), ("parcels", 20), (None, 20)]:
            context, served = live.context(task, budget=budget), service.start(task, budget=budget)
            assert (context.text, list(context.bullets)) == (served["context"], served["bullets"])
        context = pickle.loads(pickle.dumps(live.context("A question.", user="jo")))
        live.report("A question.", "An answer.", episode=context.episode)
        with closing(Live(service.url, "demo")) as webhook:
            webhook.feedback(context.episode, score=0, feedback="You got lesson-1 wrong.")
        live.report("A question.", "No.", feedback="You got lesson-2 wrong.")
        live.report("A question.", "Never.", feedback="You got lesson-3 wrong.", scope="acme")
        assert live.wait(60) == (0, 0, None)
        assert service.call("GET", f"/episodes/{context.episode}")["user"] == "jo"
        repo.git("merge", "-q", *review_branches(repo))
        eventually(lambda: "lesson" in live.context().text)
    assert [text for text in texts(repo, "main") if "lesson" in text] == [
        "Mind lesson-1.",
        "Mind lesson-2.",
    ]


def test_the_agent_outlives_the_service_and_its_reports_arrive_later(repo, serve, tmp_path):
    repo.add("Check the date.")
    first = serve(learn=False)
    fallback = tmp_path / "demo.json"
    fallback.write_bytes(first.request("GET", "/v1/playbooks/demo").content)
    with pytest.raises(AcegitError, match="401"):
        Live(first.url, "demo", token="wrong")
    early = Live(first.url, "demo")
    first.close()
    with pytest.raises(AcegitError, match="cannot be reached"):
        Live(first.url, "demo")
    with pytest.raises(InputError, match="the playbook demo, not other"):
        Live(first.url, "other", fallback=fallback)
    late = Live(first.url, "demo", fallback=fallback)
    for name, live in (("early", early), ("late", late)):
        assert "Check the date." in live.context(episode=name).text
        live.report("Q", "A" * 6_000_000, episode=name, score=1)
        live.report("Q", "B" * 6_000_000, episode=name)
        assert not live.flush(0)

    second = serve(port=first.port, learn=False)
    for name, live in (("early", early), ("late", late)):
        assert live.flush(60)
        live.close()
        stored = second.call("GET", f"/episodes/{name}")
        assert (stored["commit"], stored["score"], stored["output"][0]) == (repo.head, 1, "B")


def test_flush_tells_of_a_part_that_was_dropped(serve, monkeypatch, caplog):
    service = serve(learn=False)
    with closing(Live(service.url, "demo")) as live:
        monkeypatch.setattr("acegit.serve.client.LARGEST_BODY", 1000)
        live.report("Q", "A" * 1000, episode="e", score=1)
        assert [live.flush(60), live.flush(60)] == [False, True]
        assert service.call("GET", "/episodes/e")["score"] == 1
        monkeypatch.setattr("acegit.serve.outbox.MOST_PARTS", 0)
        assert live.context().commit
        assert not live.flush(60)
    assert caplog.text.count("dropped") == 2


FORKING = """
import os, sys
from acegit import Live
live = Live(sys.argv[1], "demo")
live.context(episode="parent")
if os.fork():
    os.wait()
else:
    live.context(episode="child")
assert "git" not in sys.modules
"""


def test_live_needs_no_git_and_sends_what_waits_when_a_process_ends(repo, serve, tmp_path):
    service = serve(learn=False)
    command = [sys.executable, "-c", FORKING, service.url]
    subprocess.run(command, env={**os.environ, "PATH": ""}, check=True, timeout=120)
    for name in ("parent", "child"):
        assert service.call("GET", f"/episodes/{name}")["commit"] == repo.head


def test_the_spans_under_an_episodes_span_are_its_trace(repo, server, serve, database_url):
    service = serve(database=database_url)
    episode = service.start("Where is my parcel?", user="jo")["id"]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    provider = TracerProvider(shutdown_on_exit=False)
    exporter = OTLPSpanExporter(
        f"{service.url}/v1/traces", headers=headers, compression=Compression.Gzip
    )
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("test").start_as_current_span

    def call_tool(result):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "track"}
        with span("track", attributes={**attributes, "gen_ai.tool.call.result": result}):
            pass

    call_tool("in another trace")
    with span("request"):
        with span("agent", attributes={"acegit.episode": episode}):
            call_tool("held at customs")
        with span("agent", attributes={"acegit.episode": "other"}):
            call_tool("of another episode")
    service.call("PUT", f"/episodes/{episode}/feedback", feedback="You got lesson-1 wrong.")
    assert service.settled()["learned"] == 1
    (prompt,) = server.prompts("reflector")
    assert "Where is my parcel?" in prompt
    assert "held at customs" in prompt
    assert "another" not in prompt.partition("Where is my parcel?")[2].partition("lesson-1")[0]

    def stored():
        with service.service.database.transaction() as db:
            return db.execute("SELECT count(*) FROM spans").fetchone()[0]

    expire_unclaimed(service.service.database, 0, 2e10)
    assert stored() == 5
    service.call("DELETE", "/episodes?user=jo")
    assert stored() == 0


def test_the_typescript_example_runs(repo, server, serve):
    node = tool("node")
    if subprocess.check_output([node, "-p", "process.features.typescript"]).strip() != b"strip":
        pytest.skip("needs Node.js 22.18 or later")
    repo.add("Gift cards cannot be returned.")
    server.script["chat"] = lambda _: "Yes, of course."
    service = serve()
    arguments = ["demo", "Can I return it?", "You got lesson-1 wrong."]
    command = [node, ROOT / "docs/examples/agent.ts", *arguments]
    subprocess.run(command, env={**os.environ, "ACEGIT_URL": service.url}, check=True, timeout=120)
    service.settled()
    assert "Gift cards cannot be returned." in server.prompts("chat")[0]
    assert "Yes, of course." in server.prompts("reflector")[0]
    assert "Mind lesson-1." in texts(repo, *review_branches(repo))
