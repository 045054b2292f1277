from contextlib import closing

from acegit import Live
from tests.support.layers import extend, put, texts
from tests.support.production import review_branches
from tests.support.service import eventually


def test_the_service_learns_for_a_scope_until_its_customer_is_removed(repo, origin, serve):
    repo.ace("init", "company")
    extend(repo, "demo", "company")
    put(repo, "Be polite.", "company")
    put(repo, "Write in German.", "company", "acme")
    repo.git("push", "-q")
    service = serve()
    with closing(Live(service.url, "demo")) as live:
        served = service.start(scope="acme")["context"]
        assert live.context("A question.", scope="acme").text == served
    assert served.index("Be polite.") < served.index("Write in German.")

    episode = service.tell(1, scope="acme")
    service.settled()
    [branch] = review_branches(origin)
    assert texts(origin, rev=branch) == ["Be polite."]
    assert texts(origin, rev=branch, scope="acme")[-1] == "Mind lesson-1."

    assert "Erased" in repo.ace("scopes", "remove", "acme", "--url", service.url).stdout
    assert service.request("GET", f"/v1/episodes/{episode}").status_code == 410
    repo.git("push", "-q")
    eventually(lambda: "German" not in service.start(scope="acme")["context"])
    tip = origin.git("rev-parse", branch)
    service.tell(2, scope="acme")
    assert service.settled()["failing"] == 0
    assert origin.git("rev-parse", branch) == tip
