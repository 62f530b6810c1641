"""Finds card numbers and bank details. Check digits tell them from other numbers, and so do the words before them."""

import re
from collections.abc import Iterator

from stdnum import iban, luhn
from stdnum.us import rtn

Secret = tuple[str, int, int]

CARD, BANK = "card details", "bank details"

# An issuer's leading digits, with as many digits as its cards have.
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(?:\d\d)?"
    r"|(?:35|5[06-8]|6\d|8[12])\d{14}(?:\d{3})?"
)
_GROUPINGS = {(15,), (16,), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 4, 3), (8, 8)}
_DIGITS = re.compile(
    r"(?<![A-Za-z0-9_])(?<![0-9]\.)(?<![0-9A-Fa-f]{4}-)\d++(?:(?:[^\S\n]{0,2}[-.\u2010-\u2015][^\S\n]{0,2}"
    r"|\s{1,2})\d++)*+"
)
_GROUP = re.compile(r"\d+")
_LINKS = r"(?:[\W_]{1,4}|is\b|was\b|its?\b|s\b|no\b|nr\b|num(?:ber)?|id\b|code\b|es\b|ist\b|lautet\b|est\b){0,7}"
_OF_A_CARD = re.compile(
    r"(?:credit|debit|bank|payment)[ _-]?card|visa card|master ?card|amex|maestro|kreditkarte"
    r"|tarjeta de (?:cr[eé]dito|d[eé]bito)"
    r"|carte (?:bancaire|bleue)",
    re.I,
)
_CARD_WORD = re.compile(r"card|visa|amex|karte|tarjeta|carte|cart[aã]o|карт|卡|カード", re.I)
_OTHER_NUMBER = re.compile(
    r"(?:order|tracking|parcel|shipment|invoice|receipt|ticket|booking|confirmation|ref(?:erence)?|serial"
    r"|imei|iccid|isbn"
    r"|policy|claim|case|transaction|barcode|[\W_]id|(?:library|loyalty|sim|member(?:ship)?)(?: card)?"
    r"|bestellnummer|pedido"
    rf"|commande|订单号?){_LINKS}$",
    re.I,
)
_CARD_FOR = re.compile(r"\b(?:card|visa|amex) (?:number )?(?:for|on) (?:\w+ ){0,2}\w+(?::| is)? $", re.I)
_OF_ITS_DETAILS = re.compile(r"\b(?:exp|cv[vc]|security code)|\d/\d\d $", re.I)
_EXPIRY_AND_CODE = re.compile(
    r"(?:[ ,;|]{1,3}(?:exp\w{0,7}\W{1,3}(?:date\W{1,3})?)?(?:0?[1-9]|1[0-2]) ?/ ?(?:20)?\d\d\b(?:[ ,;"
    r"|]{1,3}(?:code:? )?\d{3,4}\b)?)?",
    re.I,
)
_SECURITY_CODE = re.compile(
    rf"(?:(?<![a-z])(?:cv[vc]2?|csc)|security[ _]code|pr[uü]f(?:ziffer|nummer)|c[oó]digo de seguridad|cryptogramme"
    r"|digits on the back(?: are)?)"
    rf"(?: on the back)?{_LINKS}(\d{{3,4}})(?!\d)",
    re.I,
)
_IBAN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2} ?\d\d(?=((?:[ \xa0-]?[A-Za-z0-9]){11,30}))")
_PIECE = re.compile(r"[A-Za-z0-9]+(?![A-Za-z0-9])")
_ROUTING = re.compile(rf"(?:routing|\baba|\brtn){_LINKS}(\d{{9}})(?!\d)", re.I)
_BRANCH = re.compile(rf"(?:sort[ _-]?code|\bbsb|bankleitzahl|\bblz){_LINKS}(\d(?:[ -]?\d){{5,7}})(?!\d)", re.I)
_ACCOUNT = re.compile(
    rf"(?:account|\bacct?|\ba/c|kontonummer|cuenta|compte){_LINKS}(\d(?:[ -]?\d){{5,19}})(?!\d)", re.I
)
_OF_A_BANK = re.compile(
    r"bank|banco|banque|sort[ _-]?code|routing|\b(?:aba|bsb|blz|swift|bic|ifsc)\b|(?:checking|chequing"
    r"|savings|current) acc"
    r"|kontonummer",
    re.I,
)
_THREE_DIGITS, _SIX_DIGITS = re.compile(r"\d{3}"), re.compile(r"\d(?:\D{0,6}\d){5}")
# How far a word can stand from the number that it names.
_NEAR = 60


def find(text: str) -> Iterator[Secret]:
    """Yield the kind, start and end of each."""
    if _THREE_DIGITS.search(text):
        yield from ((CARD, *code.span(1)) for code in _SECURITY_CODE.finditer(text))
    if not _SIX_DIGITS.search(text):
        return
    for run in _DIGITS.finditer(text):
        if run.end() - run.start() >= 13:
            yield from _cards(text, [group.span() for group in _GROUP.finditer(text, *run.span())])
    yield from _ibans(text)
    yield from ((BANK, *found.span(1)) for found in _ROUTING.finditer(text) if rtn.is_valid(found[1]))
    yield from ((BANK, *found.span(1)) for found in _BRANCH.finditer(text))
    for found in _ACCOUNT.finditer(text):
        if _OF_A_BANK.search(text, max(0, found.start() - _NEAR), found.end() + _NEAR):
            yield BANK, *found.span(1)


def _cards(text: str, groups: list[tuple[int, int]]) -> Iterator[Secret]:
    """Find the cards in a run of groups of digits. One starts the run, or follows another or a short number."""
    before = text[max(0, groups[0][0] - _NEAR) : groups[0][0]]
    at = 0
    if not _card_length(text, groups, before) and groups[0][1] - groups[0][0] < 4:
        # The end of an expiry date, a security code, or a row's number.
        at, before = 1, text[max(0, groups[0][1] - _NEAR) : groups[0][1] + 1]
        if not (_CARD_WORD.search(before) or _OF_ITS_DETAILS.search(before)):
            return
    while count := _card_length(text, groups[at : at + 5], before):
        card, at = groups[at : at + count], at + count
        tail = _EXPIRY_AND_CODE.match(text, card[-1][1])
        end = tail.end() if tail else card[-1][1]
        # "For the booking: …" names a booking's number, unless a card is spoken of or its details follow.
        details_follow = end > card[-1][1] or _SECURITY_CODE.search(text, end, end + _NEAR)
        if _OTHER_NUMBER.search(before) and not (details_follow or _CARD_FOR.search(before)):
            return
        yield CARD, card[0][0], end


def _card_length(text: str, groups: list[tuple[int, int]], before: str) -> int:
    """Count how many of the first groups make a card."""
    return next((size for size in range(min(5, len(groups)), 0, -1) if _is_card(text, groups[:size], before)), 0)


def _is_card(text: str, groups: list[tuple[int, int]], before: str) -> bool:
    sizes = tuple(end - start for start, end in groups)
    if not 13 <= sum(sizes) <= 19 or re.match(r"-?[A-Za-z]", text[groups[-1][1] : groups[-1][1] + 2]):
        return False
    number = "".join(str(int(digit)) for start, end in groups for digit in text[start:end])
    if not _ISSUED.fullmatch(number):
        return False
    usual = sizes in _GROUPINGS and not before.endswith("/")
    if luhn.is_valid(number):
        return usual or bool(_CARD_WORD.search(before))
    # One slip of the finger leaves the rest of the number.
    return usual and sum(sizes) < 19 and bool(_OF_A_CARD.search(before[-30:]))


def _ibans(text: str) -> Iterator[Secret]:
    for found in _IBAN.finditer(text):
        ends = [piece.end() for piece in _PIECE.finditer(text, *found.span(1))]
        if end := next(
            (end for end in ends if end - found.start() >= 15 and iban.is_valid(text[found.start() : end])), 0
        ):
            yield BANK, found.start(), end
