"""Tells English from other languages, in texts as short as a few words."""

import re

_WORD = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)?")
_ENGLISH = frozenset(
    """about after and are at be been but by can did does don't for from had has have he her his i i'd i'll i'm i've if
    is it it's its my not of on our she that the their they this to was we were what when which who will with would you
    your""".split()  # noqa: SIM905
)
# The commonest small words of other languages in the Latin script, less those that English has too.
_OTHER = frozenset(
    """aku anda att auch auf aus avec az bardzo bei bir bu c'est che com como có çok da dan dans das
    de dei del della dem der des det di dla du că în đi ein eine einen el elle en es está estoy este
    et eu går gosto gusta habe har heb hei het ich ik il ile io ist itu için j'ai j'aime j'habite ja jag je jeg jest
    jestem jsem kein keine la las le les lo los là mais mein meine meu mi mieszkam mijn minha minä mio mit
    moro muito muy mój moja na naar ne nicht nie niet não och og olen oder para pas pero por på que qui saya se
    ser si sich sie sind się sono sou soy suis sunt sur są tengo tenho tidak tôi um un una und une uno ve vivo
    von voor và yo ze zijn zu är è é și""".split()  # noqa: SIM905
)


def is_english(text: str) -> bool:
    """Tell whether English has at least as many marks in the text as other languages have.

    A capital inside a sentence is taken for a name, which may come from any language.
    """
    words = _WORD.findall(text.replace("\u2019", "'"))
    common = [word.lower() for place, word in enumerate(words) if not (place and word.istitle() and word != "I")]
    english = sum(word in _ENGLISH for word in common)
    # English borrows words such as "café", so an accent counts for half.
    other = sum(1 if word in _OTHER else 0 if word.isascii() else 0.5 for word in common)
    letters = "".join(words)
    return other - english < 1 and 2 * sum(map(str.isascii, letters)) >= len(letters)
