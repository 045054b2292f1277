"""What the tests of reviews and review comments share."""

import re

ANN, BOB = ({"login": login, "type": "User"} for login in ("ann", "bob"))


def review(repo, *options, code=0):
    return repo.ace("review", "main", "topic", *options, code=code).stdout


def section(page, title):
    return page.partition(f"### {title}\n")[2].partition("\n### ")[0]


def on_topic(repo):
    repo.git("switch", "--quiet", "--create", "topic")


def obey(server):
    """Scripts a Curator that follows `Say: A | B` and `Drop it.`, and otherwise does nothing."""

    def curator(prompt):
        bullet = re.search(r"The bullet:\n\[(.*?)\]", prompt)[1]
        comment = prompt.rpartition("The comment:")[2]
        operations = [{"type": "REMOVE", "bullet_id": bullet}] * ("Drop it." in comment)
        if texts := re.findall(r"Say: (.*)", comment):
            first, *others = texts[-1].split(" | ")
            operations = [{"type": "UPDATE", "bullet_id": bullet, "content": first}]
            operations += [{"type": "ADD", "section": "strategies", "content": t} for t in others]
        return {"reasoning": "As you wish, @ann.", "operations": operations}

    server.script["curator"] = curator
