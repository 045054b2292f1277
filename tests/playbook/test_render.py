from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from acegit.playbook.bullet import Entry
from acegit.playbook.render import CONTEXT, render
from acegit.playbook.snapshot import Snapshot
from acegit.store.read import package_templates

TEXTS = st.text("a {%\t\r\n\u2028é", max_size=6)
VOTES = st.integers(0, 99)
ENTRIES = st.builds(Entry, TEXTS, st.sampled_from("ab"), TEXTS, VOTES, VOTES, st.booleans(), TEXTS)


@given(st.lists(ENTRIES, max_size=5))
def test_the_stock_template_gives_the_same_bytes_with_and_without_jinja(entries):
    stock = Snapshot("demo", templates=package_templates())
    edited = replace(stock, templates={CONTEXT: "{# Edited. #}" + stock.templates[CONTEXT]})
    assert render(stock, entries) == render(edited, entries)
