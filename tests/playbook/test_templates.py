import pytest

from acegit.ace.messages import fill_messages
from acegit.errors import InputError
from acegit.playbook.bullet import Entry
from acegit.playbook.templates import fill

NESTED = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
BIG = "{% set big = 'a' * 999999 %}"


def often(body, times=9999):
    return f"{{% for i in range({times}) %}}{body}{{% endfor %}}"


def doubling(start, step):
    return f"{{% set n = namespace(v={start}) %}}" + often(f"{{% set n.v = {step} %}}", 99)


@pytest.mark.parametrize(
    "source",
    [
        NESTED,
        BIG + "{% for a in big if false %}{% endfor %}" * 9,
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}",
        "{% for a in range(9999) recursive %}{{ loop(range(9999)) if loop.depth < 4 }}{% endfor %}",
        doubling("'a'", "n.v ~ n.v"),
        doubling("[1]", "n.v + n.v"),
        doubling("'aa'", "n.v.replace('a', n.v)"),
        doubling("'aa'", "n.v | join(n.v)"),
        doubling("'aa'", "n.v.join(n.v)"),
        doubling("()", "(n.v, n.v)") + "{{ n.v }}",
        BIG + often("{{ big }}"),
        BIG + "{% set kept %}" + often("{{ big }}") + "{% endset %}",
        BIG + "{% set n = namespace(id=big) %}" + often("{% if 'b' in n.id %}{% endif %}"),
        BIG + often("{% set x = big[1:] %}"),
        BIG + often("{% set x = big | upper %}"),
        BIG + "{{ big | wordwrap(1) }}",
        "{% set kept %}" + often("x" * 9999, 99999) + "{% endset %}",
        "{{ 'a' | center(10**12) }}",
        "{{ ['a'] | map('center', 10**12) | list }}",
        "{{ 'a'.ljust(10**12) }}",
        "{{ 'a' | indent(10**12) }}",
        "{{ [] | slice(10**12) | list }}",
        "{{ 1 | round(-(10**9)) }}",
        "{{ '%999999999999d' % 1 }}",
        "{{ '%*d' | format(10**12, 1) }}",
        "{{ '{:{}}'.format(1, 10**12) }}",
    ],
    ids=lambda source: source[-40:],
)
def test_a_template_that_would_not_end_is_refused(source):
    with pytest.raises(InputError, match=r"t\.j2.*too much work: the limit is 1,000,000 steps"):
        fill("t.j2", source, {})
    assert fill("t.j2", "{{ 'the next one' | upper }}", {}) == "THE NEXT ONE"


def test_a_roles_blocks_have_the_same_limit():
    with pytest.raises(InputError, match="line 2: it does too much work"):
        fill_messages("g.j2", f"{{% block user %}}\n{NESTED}{{% endblock %}}", {})


def test_the_limit_grows_with_the_playbook():
    bullets = [Entry(f"b{n}", "s", "word " * 40, n, 0, False) for n in range(2000)]
    source = "{% for b in bullets %}" + often("", 100) + "{{ bullets | length }}{% endfor %}"
    assert fill("t.j2", source, {"bullets": bullets}) == "2000" * 2000
    with pytest.raises(InputError, match="too much work"):
        fill("t.j2", source.replace("range(100)", "bullets"), {"bullets": bullets})


def test_counting_changes_no_output():
    source = (
        "{% macro row(b) %}{{ '%s:%3d' % (b.id, b.helpful) }}{{ caller() }}{% endmacro %}"
        "{% for name, group in bullets | groupby('section') %}{{ name | title ~ '/' }}"
        "{% for b in group | selectattr('helpful', 'gt', 0) | reverse %}"
        "{% call row(b) %}{{ loop.cycle('+', '-') }}{% endcall %}"
        "{{ '{:>4}'.format(b.content[:2]) | replace(' ', '.') }}{{ b['id'] }}"
        "{% else %}none{% endfor %}{% endfor %}"
        "{% filter upper %}{{ {'id': 'x'}.id }}{% endfilter %}{{ missing | default('!') }}"
    )
    bullets = [Entry(f"b{n}", "st"[n % 2], "text", n % 2 * n, 0, False) for n in range(4)]
    expected = "S/noneT/b3:  3+..teb3b1:  1-..teb1X!"
    assert fill("t.j2", source, {"bullets": bullets}) == expected


def test_a_templates_invisible_text_is_left_out():
    assert fill("t.j2", "Be kind.\U000e0041\u202e", {}) == "Be kind."


def test_check_and_render_name_the_template(repo):
    repo.write("playbooks/demo/templates/context.j2", NESTED)
    repo.commit()
    for command in ("check", "render"):
        assert "context.j2, line 1: it does too much work" in repo.ace(command, code=1).stderr


def test_usual_filters_work_on_a_large_playbook_and_a_long_trace():
    bullets = [Entry(f"b{n}", "s", "word " * 40, n, 0, False) for n in range(5000)]
    source = (
        "{% for b in bullets | selectattr('helpful', 'lt', 9000) | sort(attribute='id') %}"
        "{{ '%5d: %s' % (b.helpful, b.content | truncate(2000) | wordwrap(80) | indent(4)) }}"
        "{% endfor %}{{ trace | truncate(20000) | replace('a', 'b') }}"
    )
    written = fill("t.j2", source, {"bullets": bullets, "trace": "a " * 100_000})
    assert (written.count("word"), written.count("b")) == (200_000, 9998)
