"""Where a text holds a secret: by its shape, or by the words in front of it.

Every repeat is bounded, or possessive and tried once per run, so the cost is linear.
"""

import re
from collections.abc import Iterator

from acegit.playbook.redact.credentials import credentials
from acegit.playbook.redact.logins import login_passwords
from acegit.playbook.redact.values import CODE, PIECE, TERM, Span, is_opaque, is_placeholder
from acegit.playbook.redact.vendors import vendor_keys

# Formats that are newer than the detector's, or that it does not know.
_KEY = re.compile(
    r"""(?: (?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) ) (?:
        (?: sk | rk | pk-lf | xai | pplx | nvapi | tvly | csk | xox[a-z] | xapp | gl[a-z]{2,5}
          | pypi | GOCSPX | AGE-SECRET-KEY ) -
      | (?: [sr]k_(?:live|test) | sk | whsec | gh[pousr] | github_pat | hf | gsk | r8 | npm
          | lsv2 | pcsk | dckr_pat | do[opr]_v1 | shp(?:at|ca|pa|ss) | glsa | glc | sbp | sb_secret
          | ntn | lin_api | sntry[su] | figd | ops ) _
      | AIza | ya29\. | hv[sb]\. | dapi | ATATT | ABSK
    ) (?P<body> [\w-]{16,}+ (?:\.[\w-]{6,}+)*+ ={0,2} )
    | \b (?:AKIA|ASIA) [A-Z0-9]{16} \b""",
    re.ASCII | re.VERBOSE,
)
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/"
    r"([\w/-]{24,}+)",
    re.ASCII,
)
_RUN = re.compile(r"[A-Za-z0-9+/_-]{32,}+={0,2}")
_KIND_OF_ID = re.compile(r"[a-z]+[_-]")

_ARMOUR = re.compile(r"-{0,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?")
_GAP = r"(?:[\s\"',>]|\\{1,2}[nr])"
_KEY_LINES = re.compile(
    rf"(?:{_GAP}++|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,80}})*+"
    rf"[A-Za-z0-9+/=]{{16,}}+(?:{_GAP}++[A-Za-z0-9+/=]{{16,}}+)*+"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16}")
_PUTTY = re.compile(r"Private-Lines: \d{1,3}\s((?:\s*+[A-Za-z0-9+/=]{16,}+)++)")

# The environment of Kubernetes and ECS, and the headers of a HAR file.
_NAME_AND_VALUE = re.compile(
    r"""\b(?:name|key) \\?["']? [ ]?[:=][ ]? \\?["']? (?P<name>[\w.-]{1,100}+) \\?["']? ,?
        (?:\s|\\n){0,40}+ \\?["']? value (?= (?P<rest> \\?["']? [ ]?[:=] [^\n]{1,410} ) )""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_SCHEME = re.compile(
    r"\b(?:bearer|authorization\W{1,6}(?:basic|token|api-?key)) {1,4}([\w.~+/-]{8,}+={0,2})",
    re.ASCII | re.IGNORECASE,
)
_LABEL = re.compile(
    r"""(?: (?P<password> pass(?:word|wd|phrase|code) | (?<![a-z])pwd
                        | 비밀번호 | 암호 | 密码 | 密碼 | パスワード | contraseña | passwort )
          | (?P<setting> (?<=[a-z]_) (?:pass|pw|secret) )
          | secret | token | credentials? | (?<=[?&])(?:key|sig) | (?<=[?&-])signature
          | (?:api|access|secret|private|auth|account|license|signing|encryption|master
              |subscription|functions|app|application|client|consumer)[ _-]?key
          | (?<=[A-Z]_)(?-i:KEY) | sess(?:ion)?_?id )
        (?![a-z0-9_])
        (?: (?P<sign> \\?["'`*]{0,2}\]? (?:[ ]?:[ ]?str)?
                      [ \t]{0,8} (?:={1,3}>?|:=?|\uff1a|>) \*{0,2} )
          | (?P<verb> (?:[ ](?:for|of|on|to)(?:[ ][^\s]{1,40}){1,4}?)?
                      [ ](?:is[ ]now|is[ ]set[ ]to|is|was|to)\b:? | [는은] | [是为は] )
          | (?=[ ]) )
        [ \t]{0,8}
        (?= (?P<quote>\\?["'`]|[\u2018\u201c])
            (?P<quoted>[^\n]{1,400}?) (?:(?P=quote)|[\u2019\u201d])
          | \\?["'`]? (?P<bare>[!#-&(-+\--:=?-\[\]-_a-~<]{1,400}) )""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def secrets(text: str) -> Iterator[Span]:
    """Yield where each secret starts and ends. Spans may overlap, and come in no order."""
    yield from _private_keys(text)
    yield from (m.span() for m in _KEY.finditer(text) if _is_key(m["body"]))
    yield from (m.span(1) for m in _WEBHOOK.finditer(text))
    yield from (m.span() for m in _RUN.finditer(text) if _is_random(m))
    yield from vendor_keys(text)
    yield from credentials(text)
    yield from login_passwords(text)
    yield from _named_values(text)
    for found in _SCHEME.finditer(text):
        if is_opaque(value := found[1].rstrip(".")):
            yield found.start(1), found.start(1) + len(value)
    yield from filter(None, map(_labelled, _LABEL.finditer(text)))


def _named_values(text: str) -> Iterator[Span]:
    """Read `name: DB_PASSWORD, value: x` as `DB_PASSWORD: x`."""
    for found in _NAME_AND_VALUE.finditer(text):
        name, rest = found["name"], found["rest"]
        label = _LABEL.search(name + rest)
        if label and label.start("sign") == len(name) and (span := _labelled(label)):
            shift = found.start("rest") - len(name)
            yield span[0] + shift, span[1] + shift


def _is_key(body: str | None) -> bool:
    return (
        not body or is_opaque(body) or (len(body) >= 24 and body.isalnum() and len(set(body)) > 4)
    )


def _private_keys(text: str) -> Iterator[Span]:
    """Find each key from BEGIN to END, or to where it was cut. A header alone is no key."""
    marks = list(_ARMOUR.finditer(text))
    for mark, after in zip(marks, [*marks[1:], None], strict=False):
        if mark[1] != "BEGIN":
            continue
        start = mark.start() + mark[0].startswith(" ")
        limit = after.start() if after else len(text)
        if after and after[1] == "END" and _BASE64.search(text, mark.end(), limit):
            yield start, after.end()
        elif lines := _KEY_LINES.match(text, mark.end(), limit):
            yield start, lines.end()
    yield from (found.span(1) for found in _PUTTY.finditer(text))


def _labelled(found: re.Match[str]) -> Span | None:
    quoted = found["quoted"] is not None
    value = found["quoted"] if quoted else found["bare"]
    if not quoted:
        if CODE.match(value):
            return None
        # What closes the sentence, or starts the next parameter of a URL, is not part of it.
        value = re.split(r"&(?=\w+=)|</", value)[0]
        value = value if is_placeholder(value) else value.rstrip(".:)]}?")
    if not value or is_placeholder(value) or TERM.match(value):
        return None
    start = found.start("quoted" if quoted else "bare")
    end = start + len(value)
    if found[0].upper().startswith("PWD") and value.startswith(("/", "~")):
        return None
    if not (found["password"] or (found["setting"] and found["sign"])):
        secret = " " not in value and is_opaque(value) and (bool(found["sign"]) or len(value) >= 16)
    elif quoted:
        # In `"password" and "user"`, the quote that seems to open a value closes the label.
        spoken = not found["sign"] and (found["quote"] == "`" or not found["verb"])
        secret = value == value.strip() and not (spoken and _is_prose(value))
    elif found["sign"]:
        ends_line = found.string[end : end + 1] in ("", "\n", "\r")
        tight = found["sign"] == "=" and found.end("sign") == start
        secret = len(value) >= 4 and (not _is_prose(value) or tight or ends_line)
    else:
        secret = len(value) >= 4 and not _is_prose(value)
    return (start, end) if secret else None


def _is_prose(value: str) -> bool:
    if CODE.match(value) or value.startswith(("(", "/")):
        return True
    words = re.fullmatch(r"\**[A-Za-z_ /-]+[*!]*", value) or re.fullmatch(r"\w+=\D*", value)
    return bool(words) and value.count("-") < 3 and not is_opaque(value)


def _is_random(run: re.Match[str]) -> bool:
    """Whether a run looks like a key. Hashes and UUIDs have one case; names have long pieces."""
    value = run[0]
    in_a_path = "/" in value and run.string[run.start() - 1 : run.start()] == "."
    if in_a_path or value in (value.lower(), value.upper()):
        return False
    if kind := _KIND_OF_ID.match(value):
        value = value[kind.end() :]
    separators = sum(map(value.count, "/_-"))
    pieces = len(PIECE.findall(value))
    return len(value) >= 32 and pieces - separators > 0.33 * len(value)
