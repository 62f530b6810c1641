"""What our own extraction must show, beyond `checks.supports`, before a model's wording takes effect unreviewed."""

import re
import unicodedata
from collections.abc import Sequence

from memoryapp.text import checks, relative_dates
from memoryapp.text.checks import Qualifier
from memoryapp.text.sentences import gist
from memoryapp.text.terms import STOP_WORDS, any_of, words

_PLEASANTRIES = gist(
    "hello hi hey thanks thank good great morning afternoon evening night bye goodbye cheers sure nice fine well oh lot"
    " sorry correction update btw anyway 好谢再见"
)
_LIKING = gist("prefers dislikes")
_SPEAKER = any_of("i|we")
_THIRD_PARTY = any_of("he|she|they|you|his|her|their|your", "[他她你]")
_PAST = any_of("used to|was|were|had|former(?:ly)?|previously|lived|worked|liked|loved|ago", "以前|曾经")
_FUTURE = any_of("will|ll|going to|moving|soon|next", "将|下个")
_NOT_MEANT = any_of(
    "pretend|imagine|suppose|role-?play|translate|example|joke|joking|kidding|hypothetical\\w*", "假装|翻译"
)
_LEFT = re.compile(r"\b(?:from|left|quit|instead of|rather than) (?:the |a |my )?(\w+)", re.IGNORECASE)
_ONCE = any_of("just once|right now", "这次|这一次")
_LASTING = any_of(
    r"always|never|prefer\w*|(?<!'d )(?<!would )(?:like|love)s?|hates?|dislikes?|enjoys?|favou?rite|usually|every|all"
    r"|rather|from now on|in (?:the )?future|going forward|by default|whenever|call me|don't|do not|can't stand"
)
_FOR_GOOD = any_of("always|never|from (?:now|today) on|in (?:the )?future|going forward", "以后|总是|一直")
_CHANGE = any_of(
    "now|moved|actually|no longer|any ?more|instead|changed?|switched|again|back|correction|meant|wrong|new|stopped"
    "|quit|these days|jetzt|umgezogen|maintenant|déménagé|ahora|agora",
    "搬|现在|改|换|不再|其实",
)


def says_something(text: str) -> bool:
    return bool(gist(relative_dates.undated(text)) - _PLEASANTRIES)


def is_grounded(text: str, passage: str, clauses: Sequence[str], handle: str, *, preference: bool) -> bool:
    """Tell whether the text only shortens the passage's `clauses`, with no change to who, when or what."""
    kept = gist(text)
    claimed = kept - gist(handle) - (gist("prefers") if preference and _LASTING.search(passage) else set())
    drawn = " ".join(clauses)
    if not claimed <= gist(drawn) or not _scripts(text.replace(handle, "")) <= _scripts(passage):
        return False
    # Half of one clause and half of another make a statement that nobody made.
    if not clauses or (len(clauses) > 1 and not all(gist(clause) - _PLEASANTRIES <= kept for clause in clauses)):
        return False
    if any(bool(cue.search(drawn)) != bool(cue.search(text)) for cue in (_PAST, _FUTURE, _THIRD_PARTY)):
        return False
    if _NOT_MEANT.search(passage) and not _NOT_MEANT.search(text):
        return False
    left_behind = gist(" ".join(_LEFT.findall(drawn))) - gist(" ".join(_LEFT.findall(text)))
    return kept.isdisjoint(left_behind) and _keeps_subject(kept, drawn) and checks.keeps_order(text, passage)


def _scripts(text: str) -> set[str]:
    return {unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha()}


def _keeps_subject(kept: set[str], drawn: str) -> bool:
    """Tell whether the subject is kept. Unless it is the speaker, it is taken to be the first word of substance."""
    for word in words(relative_dates.undated(drawn)):
        if _SPEAKER.fullmatch(word):
            return True
        if substance := gist(word) - _PLEASANTRIES:
            return not substance.isdisjoint(kept)
    return True


def is_for_once(clauses: Sequence[str]) -> bool:
    drawn = " ".join(clauses)
    limited = Qualifier.OCCASION.stated_in(drawn) or _ONCE.search(drawn) or relative_dates.undated(drawn) != drawn
    return bool(limited) and not _FOR_GOOD.search(drawn)


def may_be_lasting(passage: str) -> bool:
    """Tell whether a passage may state a lasting preference. English must say so; elsewhere the model is believed."""
    english = passage.isascii() and not STOP_WORDS.isdisjoint(words(passage))
    return not english or bool(_LASTING.search(passage))


def says_the_same(one: str, other: str) -> bool:
    def outline(text: str) -> object:
        marks = [bool(_PAST.search(text)), bool(_FUTURE.search(text)), *(kind.stated_in(text) for kind in Qualifier)]
        return [found for word in words(text) if (found := gist(word))], marks

    return outline(one) == outline(other)


def same_matter(new: str, old: str) -> bool:
    return not gist(new).isdisjoint(gist(old)) and checks.others_named(new) == checks.others_named(old)


def shows_replacement(new: str, passage: str, old: str) -> bool:
    """Tell whether the person spoke of a change, or said the old sentence again with another value."""
    if not same_matter(new, old):
        return False
    ours, theirs = words(new), words(old)
    one_word_apart = len(ours) == len(theirs) and sum(a != b for a, b in zip(ours, theirs, strict=True)) == 1
    # Liking one more thing replaces nothing, unless the person says so.
    more_than_liking = bool(gist(new) & gist(old) - _LIKING)
    return bool(_CHANGE.search(passage)) or (one_word_apart and more_than_liking)
