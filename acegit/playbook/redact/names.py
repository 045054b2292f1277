"""Where a text names a person.

No list holds every name, so evidence is added up: what each word usually is, its capitals, the
words before it, and other identifiers nearby. Two neighbours, or one word, that reach
`_ENOUGH` points are a name.
"""

# ruff: noqa: RUF001

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acegit.playbook.redact.values import Span
from acegit.playbook.redact.vocabulary import Usually, Vocabulary
from acegit.playbook.redact.words import MARKS, UNSPACED

_ENOUGH = 5
_POINTS = {
    Usually.STOP_WORD: -1,
    Usually.COMMON_WORD: 0,
    Usually.RARE_WORD: 1,
    Usually.UNKNOWN: 2,
    Usually.NAME_OR_WORD: 2,
    Usually.GIVEN_NAME: 3,
    Usually.SURNAME: 3,
    Usually.PATRONYMIC: 5,
}
_FOR_CAPITALS = 1
# English alone writes headings and products with a capital on every word.
_FOR_CAPITALS_OUTSIDE_ENGLISH = 1
_FOR_AN_IDENTIFIER_NEARBY = 1
_FOR_A_HINT = 2
_FOR_AN_INTRODUCTION = 4
_FOR_BEING_TAUGHT = -2
_NEARBY = 400
_LIKE_A_NAME = _POINTS[Usually.UNKNOWN]
_ALSO_WORDS = (Usually.NAME_OR_WORD, Usually.SURNAME)
_WORDS_OF_A_NAME = 3
_WORDS_OF_A_LABEL = 3

_LETTERS = rf"(?:[^\W\d_{UNSPACED}]|[{MARKS}])++"
# Not a piece of a path, an option, a variable or an address.
_WORD = re.compile(
    rf"(?<![^\W{UNSPACED}])(?<![/\\@$`<]) (?<![\w-]-) (?<!\w\.(?=[a-z]))"
    rf"{_LETTERS} (?:[-'\u2019](?![st]\b){_LETTERS})*+"
    rf"(?![^\W{UNSPACED}]|[/\\@=`]|\.[a-z]|\()",
    re.VERBOSE,
)
_PARTICLES = frozenset(
    ("al", "bin", "da", "de", "del", "della", "der", "di", "dos", "el", "ibn", "van", "von")
)
# Between two words of a name: a space, initials and particles.
_BETWEEN = re.compile(rf"(?:(?<=-\w)\.)?(?: (?:[^\W\d]\.?|{'|'.join(sorted(_PARTICLES))})){{0,2}} ")
_BEFORE_A_NAME = r"[\s\"':,=*\u2014-]{1,8}+"
_INTRODUCTION = re.compile(
    r"""\b(?:
        (?:my|his|her) [ ] name (?:[ ]is|'s)? | surname
      | (?:first|last|full|given|family|middle|customer|holder|patient|passenger) [ _]? name
      | mr\.? | mrs\.? | ms\.? | mx\.? | dr\.? | prof\.?
      | mein [ ] name [ ] ist | hei(?:ß|ss)e | (?:vor|nach)name | herrn? | frau
      | m'appelle | nom [ ] est | monsieur | madame | mme\.?
      | me [ ] llamo | nombre [ ] es | señora? | sra?\.? | mi [ ] chiamo | signora?
      | nome [ ] é | me [ ] chamo | naam [ ] is | nazywam [ ] się | adım | اسمي | שמי | मेरा [ ] नाम
      | зовут | фио | фамилия | имя | господин\w? | госпож\w | уважаем\w\w
    )"""
    + _BEFORE_A_NAME,
    re.IGNORECASE | re.VERBOSE,
)
_HINT = re.compile(
    r"""\b(?:
        i['\u2019]?m | i [ ] am | this [ ] is | hi | hello | dear | thanks | thank [ ] you | cheers
      | regards | sincerely | gr(?:ü|ue)(?:ß|ss)en? | cordialement | saludos | saluti | уважением
      | named? | signed | behalf [ ] of | (?:from|to|cc|author|contact) (?=["']?:)
      | customer | client | patient | passenger | (?:card)?holder | owner | recipient | employee
      | wife | husband | partner | mother | father | mum | mom | dad | son | daughter | sister
      | brother | friend | colleague
      | ich [ ] bin | hier [ ] ist | hallo | liebe[rs]? | danke | gru(?:ß|ss) | (?:von|an) (?=:)
      | kunden? | kundin | patientin | \w*inhaber(?:in)? | empfänger(?:in)?
      | mann | mutter | vater | sohn | tochter | schwester | bruder | kollege | kollegin
      | je [ ] suis | bonjour | merci | soy | hola | gracias | cliente | sono | sou | ik [ ] ben
      | я | это | пишет | спасибо | (?:от|кому) (?=:) | клиент\w{0,2} | пациент\w{0,2} | владелец
      | получатель | муж | жена | мама | отец | сын | дочь | брат | сестра | родственник
    )"""
    + _BEFORE_A_NAME,
    re.IGNORECASE | re.VERBOSE,
)
_HAN = "[\u4e00-\u9fff]"
_CHINESE = (
    f"[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾]{_HAN}{{1,2}}"
)
_KOREAN = "[김이박최정강조윤장임한오서신권황안송류전홍][가-힣]{2}"
# Without spaces or capitals, only the words around a name show it.
_UNSPACED_NAME = re.compile(
    rf"""(?:我叫|名字[是叫]|(?:姓名|收件人|联系人|聯絡人)[是为為:\uff1a])\s?({_HAN}{{2,3}})
      | 我是({_CHINESE})(?!{_HAN}) | ({_CHINESE})(?:先生|女士|小姐)
      | ({_HAN}{{1,3}}[ \u3000]?{_HAN}{{1,3}})(?:と申します|(?<!客)様|さん)
      | (?:名前は|氏名[は:\uff1a])\s?({_HAN}{{1,3}}[ \u3000]?{_HAN}{{1,3}})
      | (?:이름은|저는|성명:?|이름:)\s?({_KOREAN}) | \b({_KOREAN})\s?(?:고객님|님|씨)""",
    re.VERBOSE,
)
_CODE = re.compile(r"[`={}]|--|\w_\w|[a-z]/[a-z]")
_INNER_CAPITAL = re.compile(r"(?!Ma?c|De|Le|Di)[A-Za-z]*[a-z][A-Z]")
_END_OF_A_SENTENCE = re.compile(r"(?:^|[.!?\n])\W{0,3}$")


@dataclass(frozen=True)
class _Word:
    start: int
    end: int
    usually: Usually
    capitalised: bool
    is_english_word: bool
    """Whether it is a listed name that English also uses as a word, as it does most surnames."""
    cue: int
    """The points for the words before it."""

    @property
    def points(self) -> int:
        return _POINTS[self.usually]


class NameFinder:
    """Finds the names in the texts of one sample."""

    def __init__(self, records: Sequence[str], remarks: Sequence[str]) -> None:
        self._has_code = any(map(_CODE.search, [*records, *remarks]))
        # What a lesson will need: a label, and a tool or a value that the feedback names.
        self._taught: set[str] = set()
        for remark in remarks:
            words = _WORD.findall(remark)
            if len(words) > _WORDS_OF_A_LABEL:
                words = [word for word in words if word.islower()]
            self._taught.update(word.lower() for word in words)

    def find(self, text: str, vocabulary: Vocabulary, identifiers: Sequence[int]) -> Iterator[Span]:
        """Yield where the names are. `identifiers` is where the other ones start, in order."""
        # Someone who types no capitals at all tells us nothing by leaving one out.
        all_lower_case = text[1:].islower() and not self._has_code
        for words in _candidates(text, list(_words(text, vocabulary))):
            start, end = words[0].start, words[-1].end
            points = words[0].cue + sum(word.points for word in words)
            if words[0].capitalised or all_lower_case:
                points += _FOR_CAPITALS
            if words[0].capitalised and len(words) > 1 and not vocabulary.is_english:
                points += _FOR_CAPITALS_OUTSIDE_ENGLISH
            if bisect_left(identifiers, start - _NEARBY) < bisect_left(identifiers, end + _NEARBY):
                points += _FOR_AN_IDENTIFIER_NEARBY
            if not words[0].cue and self._taught.intersection(text[start:end].lower().split()):
                points += _FOR_BEING_TAUGHT
            if points >= _ENOUGH:
                yield start, end
        for found in _UNSPACED_NAME.finditer(text):
            yield found.span(found.lastindex or 0)


def vocabulary_of(text: str) -> Vocabulary:
    return Vocabulary(_WORD.findall(text))


def looks_like_a_name(word: str, vocabulary: Vocabulary) -> bool:
    return _POINTS[vocabulary.usually(word)] >= _LIKE_A_NAME


def _words(text: str, vocabulary: Vocabulary) -> Iterator[_Word]:
    """Yield the words that may be part of a name."""
    introductions = _cues(_INTRODUCTION, text)
    hints = _cues(_HINT, text)
    cue_starts = {*introductions.values(), *hints.values()}
    for found in _WORD.finditer(text):
        word, start = found[0].replace("\u2019", "'"), found.start()
        if len(word) == 1 or word in _PARTICLES or start in cue_starts:
            continue
        usually = _usually(word, vocabulary)
        capitalised = word[0].isupper() and not word.isupper()
        cue = 0
        if start in introductions:
            cue = _FOR_AN_INTRODUCTION
        elif start in hints:
            cue = _FOR_A_HINT
        elif capitalised and _POINTS[usually] <= 0:
            capitalised = not _END_OF_A_SENTENCE.search(text[max(0, start - 5) : start])
        is_english_word = vocabulary.is_english and usually in _ALSO_WORDS
        yield _Word(start, found.end(), usually, capitalised, is_english_word, cue)


def _usually(word: str, vocabulary: Vocabulary) -> Usually:
    usually = vocabulary.usually(word)
    if usually is Usually.UNKNOWN:
        # Hans-Uwe is as good a name as its best piece.
        pieces = [piece for piece in re.split("[-']", word) if len(piece) > 2] or [word]
        usually = max(map(vocabulary.usually, pieces), key=_POINTS.__getitem__)
    is_abbreviation = len(word) <= (4 if word.isupper() else 3) and not word.istitle()
    if usually is Usually.UNKNOWN and (is_abbreviation or _INNER_CAPITAL.match(word)):
        return Usually.COMMON_WORD
    return usually


def _cues(pattern: re.Pattern[str], text: str) -> dict[int, int]:
    """Map the place where a name would follow each cue to the place of the cue."""
    return {found.end(): found.start() for found in pattern.finditer(text)}


def _candidates(text: str, words: Sequence[_Word]) -> Iterator[Sequence[_Word]]:
    """Yield each word, and each run of two or three, that is fit to be a name at all."""
    for index in range(len(words)):
        run: list[_Word] = []
        for word in words[index : index + _WORDS_OF_A_NAME]:
            if run and not _follows(text, run[-1], word):
                break
            run = [*run, word]
            if _is_fit(run):
                yield run


def _follows(text: str, first: _Word, second: _Word) -> bool:
    same_case = first.capitalised == second.capitalised
    return same_case and bool(_BETWEEN.fullmatch(text, first.end, second.start))


def _is_fit(run: Sequence[_Word]) -> bool:
    first, last = run[0], run[-1]
    points = [word.points for word in run]
    if len(run) == _WORDS_OF_A_NAME:
        is_unbroken = min(points) >= 0 or first.capitalised or last.usually is Usually.PATRONYMIC
        return is_unbroken and first.points > 0 and last.points > _LIKE_A_NAME
    if first.cue == _FOR_AN_INTRODUCTION and first.capitalised:
        return True
    if len(run) == 1:
        is_given_name = first.usually is Usually.GIVEN_NAME and first.capitalised
        return is_given_name or (first.cue > 0 and first.points >= _LIKE_A_NAME)
    if first.capitalised:
        return max(points) >= _LIKE_A_NAME or (first.cue > 0 and min(points) > 0)
    return _is_fit_in_lower_case(first, last)


def _is_fit_in_lower_case(first: _Word, last: _Word) -> bool:
    if Usually.STOP_WORD in (first.usually, last.usually):
        return False
    if first.cue == _FOR_AN_INTRODUCTION:
        return first.points + last.points >= _LIKE_A_NAME
    # `using jira` and `craft purpur` are phrases, and `guy cox` is a name.
    if first.usually is Usually.COMMON_WORD:
        return last.points > _LIKE_A_NAME
    if first.is_english_word and not first.cue:
        return last.points > _LIKE_A_NAME
    return max(first.points, last.points) >= _LIKE_A_NAME
