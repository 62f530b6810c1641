"""A token count that needs no tokenizer and errs on the high side."""

import re

# One token each: up to six letters of a word, two capitals or two digits, a line break, or any other sign.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|[ \t]{2,8}|[!-~\t\n]")
# Letters mixed with digits, as in ids and hashes, split far more finely than words do.
_DIGIT_AT_LETTER = re.compile(r"[0-9][A-Za-z]{2}")


def estimate(text: str) -> int:
    """About how many tokens a model reads. Joining two texts with a line break costs at most one more."""
    plain = len(_PIECE.findall(text)) + len(_DIGIT_AT_LETTER.findall(text))
    if text.isascii():
        return plain
    # Beyond ASCII, the bytes after each character's first: one for Cyrillic, two for Chinese, three for an emoji.
    return plain + len(text.encode(errors="surrogatepass")) - len(text)
