"""Numbers, codes, handles and addresses: knows each in its other spellings, and tells it from near ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_STREET_KINDS = (
    "Road|Rd|Street|St|Avenue|Ave|Lane|Ln|Drive|Dr|Close|Way|Court|Place|Terrace|Crescent|Boulevard|Blvd|Square"
)
STREET = re.compile(rf"\b(?P<place>\d{{1,5}}[A-Za-z]?,? (?:[A-Z][\w'\u2019]+ ){{1,3}})(?:{_STREET_KINDS})\b")
_HANDLE = re.compile(r"(?<![\w.])@\w+(?:\.\w+)*|\b[^\W_]+(?:_[^\W_]+)+\b")
_GROUP = r"(?:[A-Za-z]+[-/]?)?[0-9][A-Za-z0-9]*"
# Groups with digits in them, and the groups of capitals among them, as in a number plate or an IBAN.
_CODE = re.compile(
    rf"(?<![A-Za-z0-9])\+?\(?(?:[A-Z]{{2,4}} (?=[0-9]))?{_GROUP}"
    rf"(?:(?:\)? ?\(|\) ?|[-./ ]|,(?=[0-9]{{3}}\b)){_GROUP}|[- ][A-Z]{{2,4}}\b|-[A-Z]\b)*"
)
_PHONE = re.compile(r"(?<![\w.,/#-])(?:\+|\()?[0-9](?:[-. ()]{0,2}[0-9]){6,14}(?![\w/-])")
_PHONE_SHAPE = re.compile(r"\+.*|0[1-9](?:\D*\d){8,9}|\(?\d{3}[-. )]+\d{3}[-. ]\d{4}|\d{3}-\d{4}")
_PHONING = re.compile(
    r"\b(?:(?:tele)?phone|tel|mobile|cell|call|text|ring|reach|whatsapp|(?:my|your|s) number)\b", re.I
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-.]\d\d?[-.]\d{4}")
_LABELS = "order invoice ticket case account room flat flight booking policy claim zip pin locker build issue patient"
_LABELLED = re.compile(rf"\b({'|'.join(_LABELS.split())})s?(?: (?:number|no\.?|id|code|is))*[ :#]*$", re.IGNORECASE)
_GAP = r"[-\u2010-\u2013\s./()_]{0,3}"
_STARTS = r"(?<![A-Za-z0-9])(?<![0-9][-.,/])"
_ENDS = r"(?![A-Za-z0-9]|[-./_][0-9]|,[0-9]{3}\b|-(?-i:[A-Z]))"
_SPOKEN = ("zero|oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Identifier:
    written: str
    pattern: re.Pattern[str]
    # Whether it says enough by itself. A year, or a short or round number, does not.
    distinctive: bool = True
    # The word before it, such as "order", if that says what it numbers.
    label: str | None = None

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for found in self.pattern.finditer(text) if not self._is_another(text, found)]

    def _is_another(self, text: str, found: re.Match[str]) -> bool:
        before, after = text[max(0, found.start() - 40) : found.start()], text[found.end() : found.end() + 4]
        in_longer = re.search(r"\d \d", found[0]) and (re.match(r" \d{3}", after) or re.search(r"\d{3} $", before))
        return bool(in_longer) or (self.label is not None and _label(before) not in (None, self.label))


def identifiers_in(text: str) -> Iterator[Identifier]:
    """Yield the email addresses, street addresses, handles, codes and numbers in a text."""
    for shape, spellings in ((EMAIL, _email), (STREET, _street), (_HANDLE, _handle)):
        for found in shape.finditer(text):
            yield Identifier(found[0], re.compile(spellings(found), re.IGNORECASE))
        text = shape.sub(lambda found: ";" * len(found[0]), text)
    for found in _CODE.finditer(text):
        written, before = found[0], text[max(0, found.start() - 40) : found.start()]
        bare = re.sub(r"[^A-Za-z0-9]", "", written)
        common = len(bare) < 4 or re.fullmatch(r"(?:19|20)\d\d|\d{2,3}00|\d+(?:st|nd|rd|th|[ap]m|mg|km|kg)", bare)
        pattern = _number(written, last_digits=bool(re.search(r"\b(?:end\w*|last)\b", before)))
        yield Identifier(
            written, re.compile(pattern, re.IGNORECASE), not common or written.count(".") > 1, _label(before)
        )


def labelled(word: str, number: Identifier) -> Identifier:
    """Join a short number to the word before it, as in "room 12"."""
    pattern = rf"\b{re.escape(word)}s?(?: (?:number|no\.?|is))*[-\s:#]*{re.escape(number.written)}{_ENDS}"
    if re.fullmatch(r"\d+[A-Z]", number.written):
        # "4B" is known without its label.
        pattern += rf"|(?<![\w-]){re.escape(number.written)}{_ENDS}"
    return Identifier(f"{word} {number.written}", re.compile(pattern, re.IGNORECASE))


def phone_in(text: str) -> re.Match[str] | None:
    """Find a number that is a telephone's, by its shape or by the words around it."""
    for found in _PHONE.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        if not (_label(before) or _DATE.fullmatch(found[0])) and (
            _PHONE_SHAPE.fullmatch(found[0]) or _PHONING.search(before)
        ):
            return found
    return None


def _label(before: str) -> str | None:
    found = _LABELLED.search(before)
    return found[1].lower() if found else None


def _email(found: re.Match[str]) -> str:
    mailbox, domain = found[0].split("@")
    at, dot = r"(?: ?@ ?| at | ?[(\[]at[)\]] ?)", r"(?:\.| dot | ?[(\[]dot[)\]] ?)"
    mailbox, domain = (dot.join(map(re.escape, part.split("."))) for part in (mailbox, domain))
    return rf"(?<![\w+-])(?<!\w\.){mailbox}(?:\+[\w.-]+)?{at}{domain}(?![\w-]|\.\w)"


def _street(found: re.Match[str]) -> str:
    place = r",?\s+".join(map(re.escape, found["place"].replace(",", "").split()))
    return rf"\b{place}\b(?! (?!{found[0][found.end('place') - found.start()]})(?:{_STREET_KINDS})\b)"


def _handle(found: re.Match[str]) -> str:
    name = re.escape(found[0].lstrip("@"))
    if found[0][1:].isalpha():
        return rf"(?<!\w)[@/]{name}(?!\w|[-.]\w)|(?<=\w/){name}(?!\w|[-.]\w)"
    name = name.replace("_", "[-_ ]?" if re.search(r"\d", name) else "[-_]")
    return rf"(?<![\w-])(?<!\w\.){name}(?!\w|[-.]\w)"


def _number(written: str, *, last_digits: bool) -> str:
    bare = re.sub(r"[^A-Za-z0-9]", "", written)
    if re.fullmatch(r"\d+k", written, re.IGNORECASE):
        written = bare = f"{bare[:-1]}000"
    if re.fullmatch(r"v?\d{1,3}(?:\.\d{1,3})+", written) and len(bare) < 7 + 6 * (written.count(".") == 3):
        return f"{_STARTS}v?{re.escape(written.lstrip('v'))}{_ENDS}"  # A version, a decimal or a network address.
    if not bare.isdigit():
        return f"{_STARTS}{_GAP.join(bare)}{_ENDS}"
    if last_digits:
        return f"{bare}{_ENDS}"
    spellings = [_amount(bare)]
    if len(bare) > 4:
        spellings += [_GAP.join(bare), "[-, ]+".join(f"(?:{_SPOKEN[int(digit)]})" for digit in bare)]
    elif not written.replace(",", "").isdigit():
        spellings.append(re.escape(written))
    if len(bare) > 11 and not written.startswith(("+", "00")):
        spellings.append(rf"(?:end(?:ing|s)(?: in| with)?|[*x\u2022]{{2,}}) ?{bare[-4:]}")
    elif len(bare) > 8:
        spellings.append(_dialled(written, bare))
    return f"{_STARTS}(?:{'|'.join(spellings)}){_ENDS}"


def _amount(digits: str) -> str:
    groups = [digits[max(0, end - 3) : end] for end in range(len(digits), 0, -3)][::-1]
    thousands = f"|{digits[:-3]} ?k" if len(digits) > 3 and digits.endswith("000") else ""
    return rf"{'[,.]?'.join(groups)}(?:[.,]00)?{thousands}"


def _dialled(written: str, digits: str) -> str:
    """Match a telephone number with and without its country's code."""
    if written.startswith(("+", "00")):
        digits = digits.removeprefix("00")
        # A country's code has up to three digits, and nothing marks its end.
        parts = [(_GAP.join(digits[:size]), digits[size:].lstrip("0")) for size in (1, 2, 3)]
    else:
        parts = [(r"\d{1,3}", re.sub(r"^0|^1(?=\d{10}$)", "", digits))]
        parts += [(digits[:2], digits[2:])] if len(digits) > 10 and digits[0] not in "01" else []
    return "|".join(
        rf"(?:(?:\+|00)?{country}{_GAP})?(?:0{_GAP})?{_GAP.join(national)}".replace(
            r"(?:\+|00)?\d{1,3}", r"(?:(?:\+|00)\d{1,3}|1)"
        )
        for country, national in parts
    )
