"""The service as a program in another language sees it."""

import json

import requests

from tests.support.production import everything_in_git, review_branches, texts
from tests.support.repo import counts


def test_late_feedback_becomes_a_lesson_and_the_episode_stays_out_of_git(repo, serve):
    bullet = repo.add("Check the date.")
    service = serve()
    episode = service.start("Zebediah asks.", user=7)
    assert episode["context"] == repo.ace("render", "--query", "Zebediah asks.").stdout
    assert (episode["commit"], episode["bullets"]) == (repo.head, [bullet])
    for _ in range(2):
        service.finish(episode["id"], "You got lesson-1 wrong, says Zebediah.", "No, Zebediah.")
        assert service.settled()["learned"] == 1
    stored = service.call("GET", f"/episodes/{episode['id']}")
    assert (stored["user"], stored["score"], stored["output"]) == ("7", 0, "No, Zebediah.")
    assert texts(repo, *review_branches(repo)) == ["Check the date.", "Mind lesson-1."]
    assert b"Zebediah" not in everything_in_git(repo)
    service.call("PUT", "/episodes/mistyped/feedback", score=1)
    assert service.status()["unjoined"] == 1
    metrics = service.request("GET", "/metrics").text
    assert 'acegit_episodes_total{playbook="demo",result="learned"} 1.0' in metrics
    assert 'route="/v1/episodes/{id}/trace",status="204"} 2.0' in metrics

    assert service.call("DELETE", "/episodes?user=7") == {"deleted": 1}
    late = service.request("PUT", f"/v1/episodes/{episode['id']}/feedback", json={"score": 1})
    assert late.status_code == 410


def test_only_the_texts_that_were_shown_get_votes(repo, server, serve):
    shown = repo.add("Refund in cash.")
    rewritten = repo.add("Refund by post.")
    hidden = repo.add("Parcels go by sea, unless they are small enough to go by air.")
    service = serve()
    episode = service.start("A refund?", budget=32)
    assert episode["bullets"] == [shown, rewritten]
    repo.ace("edit", rewritten, "--content", "Never refund by post.")
    later = repo.add("Refund at once.")
    everyone = [shown, rewritten, hidden, later]
    tags = [{"id": bullet, "tag": "harmful"} for bullet in everyone]
    server.script["reflector"] = lambda _: {"key_insight": "Cash is wrong.", "bullet_tags": tags}
    server.script["curator"] = lambda _: {"operations": []}

    assert service.start("A refund?", budget=32, id=episode["id"]) == episode
    service.finish(episode["id"], output=" ".join(f"[{bullet}]" for bullet in everyone))
    service.settled()
    voted = {
        text: votes for text, votes in counts(repo, *review_branches(repo)).items() if any(votes)
    }
    assert voted == {"Refund in cash.": (0, 1)}


def test_a_bad_request_gets_a_4xx_that_names_the_cause(serve):
    service = serve(learn=False)
    taken = service.start(user="jo")["id"]
    start, trace, feedback = "/playbooks/demo/episodes", "/episodes/e/trace", "/episodes/e/feedback"
    for method, path, body, status, cause in [
        ("POST", "/playbooks/other/episodes", "{}", 404, "only demo"),
        ("POST", start, '{"task": 1}', 422, "`task`"),
        ("POST", start, '{"tsak": "A typo."}', 422, "`tsak`"),
        ("POST", start, '{"budget": 0}', 422, "`budget`"),
        ("POST", start, '{"scope": ""}', 422, "`scope`"),
        ("POST", start, '{"id": "a/b"}', 422, "`id`"),
        ("POST", start, json.dumps({"task": "x" * 100_001}), 422, "`task`"),
        ("POST", start, json.dumps({"task": "A question.", "id": taken}), 409, "`id`"),
        ("POST", start, '{"task": ', 422, "not valid JSON"),
        ("POST", start, "[]", 422, "body"),
        ("POST", start, "[" * 100_000, 400, "body"),
        ("PUT", trace, "{}", 422, "`output` or `messages`"),
        ("PUT", trace, '{"messages": [{"content": "Hi"}]}', 422, "`role`"),
        ("PUT", trace, json.dumps({"output": "x" * 10_000_000}), 413, "10,000,000 bytes"),
        ("PUT", "/episodes/a b/trace", '{"output": "Hi"}', 422, "`id`"),
        ("PUT", feedback, "{}", 422, "`feedback` or `score`"),
        ("PUT", feedback, '{"score": 4}', 422, "`score`"),
        ("PUT", feedback, '{"score": NaN}', 422, "`score`"),
        ("GET", "/episodes/e", None, 404, "no episode e"),
        ("DELETE", "/episodes", None, 422, "`user` or `scope`"),
        ("DELETE", "/episodes?scope=acme&usr=jo", None, 422, "`usr`"),
        ("POST", "/traces", '{"resourceSpans": 1}', 422, "`resourceSpans`"),
        ("POST", "/playbooks/demo/parts", '[{"kind": "trace"}]', 422, "0.trace.id"),
    ]:
        headers = {"Content-Type": "application/json"}
        reply = service.request(method, f"/v1{path}", headers, data=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_any_text_is_stored(serve, database_url):
    service = serve(database=database_url, learn=False)
    odd = "50% of '?' \0 \ud83d é"
    episode = service.start(odd, user=odd)["id"]
    service.finish(episode, odd, odd, score=True)
    stored = service.call("GET", f"/episodes/{episode}")
    assert (stored["task"], stored["score"]) == ("50% of '?' \ufffd \ufffd é", 1)


def test_all_but_health_and_the_description_need_the_token_and_keep_to_the_rate(repo, serve):
    service = serve(rate=2, learn=False)
    assert requests.get(f"{service.url}/healthz").json() == {"status": "ok"}
    paths = requests.get(f"{service.url}/openapi.json").json()["paths"]
    del paths["/healthz"]
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer é"}):
                url = service.url + path.format(name="demo", id="e")
                assert requests.request(method, url, headers=headers).status_code == 401
    statuses = [service.request("GET", "/v1/episodes/e").status_code for _ in range(20)]
    assert (statuses[0], set(statuses)) == (404, {404, 429})


def test_the_command_needs_a_token(repo, monkeypatch):
    monkeypatch.delenv("ACEGIT_TOKEN", raising=False)
    assert "ACEGIT_TOKEN" in repo.ace("serve", code=2).stderr
