"""Tells from two texts' words whether the later replaces the earlier, or may. It reads English only."""

import re
from enum import StrEnum
from functools import cached_property

from memoryapp.text.attributes import SELF, Told, told_in
from memoryapp.text.marks import CHANGE, PLAIN_CHANGE, marks_of
from memoryapp.text.sentences import clause_spans, gist, sentences
from memoryapp.text.statements import Statement, in_own_words
from memoryapp.text.terms import any_of

# A statement about oneself is short. In a longer text, such as a pasted one, only the opening is read.
READ_CHARACTERS = 1000


class Verdict(StrEnum):
    REPLACED = "replaced"
    UNSURE = "unsure"
    SAME_SUBJECT = "same_subject"


_CONTRACTIONS = [
    (re.compile(short, re.IGNORECASE), long)
    for short, long in (
        (r"\bi'?m\b", "I am"),
        (r"\bive\b", "I have"),
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\b(do|does|did|is|are|have|has|was)n'?t\b", r"\1 not"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"\b(it|that|he|she)'s\b", r"\1 is"),
    )
]
_LEAD_IN = re.compile(
    r"(?:(?:actually|oh|oops|no|sorry|wait|well|so|ok|okay|btw|by the way|fyi|update|correction|guess what|anyway|sadly"
    r"|(?:big|good|sad|bad) news|i meant?|now|these days|nowadays|as of \w+|last \w+|yesterday|today)[,:!]? (?:- )?)+",
    re.IGNORECASE,
)
_NO_SUBJECT = re.compile(
    r"(?:just |finally |recently )?(?:moved|relocated|started|quit|stopped|gave|sold|got|gone|went|turned|broke|changed"
    r"|living|working|no longer|not)\b",
    re.IGNORECASE,
)
_CORRECTS = re.compile(
    r"(?:(?:no|oops|wait|sorry|actually|correction|typo|my mistake|my bad)\W+)+(?:it(?:'?s| is)|i meant?|make that|that"
    r" should be)\b|i meant\b|(?:correction|make that|scratch that)\b"
    # "Oops, she's 9, not 7."
    r"|\A(?:(?:no|w?h?oops|wait|sorry|typo|my mistake|my bad)\W+)+"
    r"(?=[^.?!]{0,60}\b(?-i:[\dA-Z])\w*,? not (?-i:[\dA-Z]))",
    re.IGNORECASE,
)
_NOW = any_of(
    r"now|nowadays|these days|new|no longer|any ?more|instead|from now on|as of|actually|correction|i meant|sorry"
)
_HEDGED = any_of(
    r"will|\w+'ll|going to|gonna|plan\w*|next|soon|tomorrow|probably|possibly|think|guess(?! what)|may|could|should"
    r"|unless|sometimes|mostly|usually|kind of|sort of|trying|temporar\w+|for (?:now|a|the|\w+ (?:days|weeks|months))"
    r"|right now|at the moment|tonight|until|during|while|when|weekends|weekdays|part[- ]time|half|also|too|as well"
    r"|second|another|other|side|extra|both|years ago|as a (?:child|kid|student)|in (?:19|20)\d\d|once|said|says"
    r"|joking|kidding|lol|jk|game|minecraft|character|volunteer\w*|except|only|much|often|always|yet"
    r"|(?:for|at) (?:work|school|home|fun|business|the office)|on (?:holiday|vacation|\w+days)"
)
_NOT_SO_YET = any_of(r"should|ought to|need to|trying to|try to")
_MADE_UP = any_of(r"in (?:my|the|this|our) (?:novel|story|book|game|dream|script|campaign)|role[- ]?play\w*")
_PAST = any_of(r"used to|was|were|did|had|lived|worked|grew up|born|years ago|in (?:19|20)\d\d")
_NOT = any_of(r"not|never|no longer|no more")
_STOPPED = any_of(r"no longer|any ?more|stopped|quit|gave up|given up|sold|came off|cancell?ed")
_GONE = any_of(
    r"died|passed away|put down|put to sleep|rehomed|left|lost|split up|broke up|divorced|got rid of|gave away|dropped"
    r"|closed|finished|scrapped|traded|replaced|swapped|switched|outgrown|grown out of"
)
_ALTERS = any_of(
    r"(?:upped|raised|increased|lowered|reduced|cut|changed|moved|pushed|switched|sold|cancell?ed) (?:it|that)"
)
_PHRASES_OF_CHANGE = any_of(
    r"(?:gave|given|took|taken|picked|broke|split) up|(?:came|come|gone|went|written|paid|right) off|(?:gone|went) back"
    r"|(?:these|first) days?|any more|no more|at last|pull(?:ed)? out|got (?:a|the|my|our|rid)|(?:up|down) to"
)
_OF_CHANGE = gist("longer anymore stopped quit gave given sold came cancelled canceled never days nowadays started")
_OF_CHANGE |= gist("last week month weekend yesterday recently finally new")
_LIGHT = gist("take taking own drive use eat drink play got")
_LIST = re.compile(r"\b(?:and|or|but|with|plus|since|because|who|which|where|for)\b|[,;]", re.IGNORECASE)
_OWN = re.compile(r"(?:i|we) ", re.IGNORECASE)


class Clause:
    def __init__(self, written: str, sentence: Statement) -> None:
        self.written = written
        text = written.rstrip(".!… ")
        for short, long in _CONTRACTIONS:
            text = short.sub(long, text)
        self.now = bool(_NOW.search(text))
        text = text[lead.end() :] if (lead := _LEAD_IN.match(text)) else text
        self.text = f"I {text}" if _NO_SUBJECT.match(text) else text
        self.unreal = sentence.unreal or bool(_NOT_SO_YET.search(written) or _MADE_UP.search(sentence.text))
        self.hedged = self.unreal or bool(_HEDGED.search(sentence.text)) or '"' in sentence.text
        self.told = [] if self.unreal else told_in(self.text)
        self.stopped = bool(_STOPPED.search(text))
        # "I have not stopped" denies nothing.
        self.denies = self.stopped != bool(_NOT.search(text)) or bool(re.search("no longer|any ?more", text))
        self.past = bool(_PAST.search(text))
        self.own = bool(_OWN.match(self.text))
        self.terms = gist(self.text) - _OF_CHANGE


class Reading:
    """What a text states, clause by clause."""

    def __init__(self, text: str) -> None:
        self.text = in_own_words(text[:READ_CHARACTERS])
        self.corrects = bool(_CORRECTS.match(self.text))

    @cached_property
    def clauses(self) -> list[Clause]:
        stated = (said for said in map(Statement, sentences(self.text)) if not said.asks and not said.requests)
        found = (Clause(said.text[start:end], said) for said in stated for start, end in clause_spans(said.text))
        return [clause for clause in found if clause.terms]

    @cached_property
    def told(self) -> list[Told]:
        return [told for clause in self.clauses for told in clause.told]

    @cached_property
    def names(self) -> set[str]:
        return gist(" ".join(re.findall(r"(?<=[\w,] )[A-Z]\w+", self.text)))

    @cached_property
    def subject(self) -> set[str]:
        """Return the words for whom it opens with, such as "my sister". For the person, there are none."""
        return Statement(" ".join(self.text.split()[:3])).people if re.match("(?i)(?:my|our) ", self.text) else set()

    @cached_property
    def _marks(self) -> frozenset[str]:
        return marks_of(" ".join(clause.written for clause in self.clauses if not clause.unreal))

    @property
    def tells_of_change(self) -> bool:
        """Tell whether it may say that something has changed, and not only that it might."""
        return CHANGE in self._marks

    @property
    def plainly_tells_of_change(self) -> bool:
        return PLAIN_CHANGE in self._marks or bool(_PHRASES_OF_CHANGE.search(self.text))

    @property
    def alters(self) -> bool:
        return any(not clause.unreal and _ALTERS.search(clause.text) for clause in self.clauses)

    @property
    def has_one_fact(self) -> bool:
        return len(self.clauses) == 1 and not _LIST.search(re.sub(r"(?<=\d),(?=\d)", "", self.clauses[0].text))


def verdict(earlier: Reading, later: Reading, *, just_before: bool = False) -> Verdict | None:
    """Return what the words show, or None. `just_before` says that nothing else was stated between the two."""
    found = {_between(old, new) for old in earlier.clauses for new in later.clauses}
    if just_before and later.corrects:
        found.add(_corrected(earlier, later))
    if Verdict.REPLACED in found and earlier.has_one_fact:
        return Verdict.REPLACED
    if Verdict.REPLACED in found or Verdict.UNSURE in found or _names_what_is_gone(earlier, later):
        return Verdict.UNSURE
    return Verdict.SAME_SUBJECT if Verdict.SAME_SUBJECT in found else None


def may_replace(earlier: Reading, later: Reading) -> bool:
    return verdict(earlier, later) in (Verdict.REPLACED, Verdict.UNSURE)


def _between(old: Clause, new: Clause) -> Verdict | None:
    if old.unreal or new.unreal:
        return None
    pairs = [(was, now) for was in old.told for now in new.told if was[:2] == now[:2]]
    if clashing := [(was, now) for was, now in pairs if _clash(was, now)]:
        # "I am a nurse at Guy's" is not wholly replaced by another employer.
        whole = len(clashing) >= len(old.told) and not old.past
        changed = all(now.who == SELF and (now.starts or new.now or not now.holds) for _, now in clashing)
        alike = all(_alike(was, now) for was, now in clashing)
        return Verdict.REPLACED if whole and changed and alike and not new.hedged else Verdict.UNSURE
    return _denial(old, new) or (Verdict.SAME_SUBJECT if pairs else None)


def _clash(was: Told, now: Told) -> bool:
    same = was.terms <= now.terms or now.terms <= was.terms
    if was.holds and now.holds:
        return not same
    return was.holds != now.holds and same and was.value.lower() != "single" and bool(was.value)


def _alike(was: Told, now: Told) -> bool:
    """Tell whether two values are of a kind. Living in a flat and living in York are not."""
    if was.doubtful or now.doubtful:
        return False
    if not (was.holds and now.holds):
        return True
    if was.attribute in ("home", "employer"):
        return was.value[:1].isupper() and now.value[:1].isupper() and was.terms.isdisjoint(now.terms)
    if was.attribute == "job":
        # A senior nurse is still a nurse, and a nurse may study.
        return was.value.split()[-1:] != now.value.split()[-1:] and "student" not in now.value
    return True


def _denial(old: Clause, new: Clause) -> Verdict | None:
    """Compare "I smoke" with "I do not smoke", or with "I gave up smoking"."""
    if old.denies == new.denies or old.own != new.own or old.past or (new.past and not new.stopped):
        return None
    was, now = old.terms - _LIGHT or old.terms, new.terms - _LIGHT or new.terms
    if not (was == now or (new.stopped and now < was)):
        return None
    same_doing = old.terms == new.terms or (new.stopped and (new.terms <= old.terms or "sold" in new.text))
    sure = new.own and not new.hedged and same_doing and (new.denies or new.now) and not _of_others(old, new)
    return Verdict.REPLACED if sure else Verdict.UNSURE


def _of_others(old: Clause, new: Clause) -> bool:
    return bool(Statement(old.text).people - Statement(new.text).people)


def _corrected(earlier: Reading, later: Reading) -> Verdict:
    """Judge "No, sorry, it is ..." by whether it gives a value of the same shape."""
    shapes = (r"\d[\d -]{6,}\d", r"\S+@\S+", r"\d ?mg\b")
    same_shape = any(re.search(shape, earlier.text) and re.search(shape, later.text) for shape in shapes)
    own = any(told.who == SELF for told in earlier.told)
    # It names nothing but the value: "Sorry, I meant that my fax is ..." may be of something else.
    besides = gist(re.sub(r"\S*[\d@]\S*|\bmg\b", "", _CORRECTS.sub("", later.text))) - gist(earlier.text)
    plain = not besides and not any(clause.hedged for clause in later.clauses)
    return Verdict.REPLACED if same_shape and own and plain else Verdict.UNSURE


def _names_what_is_gone(earlier: Reading, later: Reading) -> bool:
    """Tell "Rex died" after "I have a dog called Rex"."""
    if all(clause.past or clause.denies or _GONE.search(clause.text) for clause in earlier.clauses):
        return False
    gone = (new for new in later.clauses if not new.unreal and (new.stopped or _GONE.search(new.text)))
    named = (gist(" ".join(re.findall(r"\b[A-Z]\w+", new.text))) for new in gone if len(new.terms) <= 5)
    return any(not earlier.names.isdisjoint(names) for names in named)
