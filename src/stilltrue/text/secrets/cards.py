"""Find payment card numbers."""

import re
from collections.abc import Iterator

_FIGURES = re.compile(r"[2-6]\d{3}(?:\d{10,15}|([ \u00a0.-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|[.,]\d)")
# Visa, Mastercard, American Express, Diners, JCB, Discover and UnionPay, each with its lengths.
_ISSUED = re.compile(r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6[0245]\d{14,17}")
_CARD_CUE = re.compile(r"\b(?:cards?|visa|mastercard|amex|(?:kredit)?karte|tarjeta|carte|cart[aã]o)\b", re.IGNORECASE)
# One number in ten passes the checksum, so what the text calls it counts for more.
_OTHER_NUMBER_CUE = re.compile(
    r"(?:\b(?:order|invoice|tracking|parcel|ref|reference|booking|ticket|serial|imei|iban|id|policy|receipt|transaction"
    r"|bestellnummer|pedido|commande)\W{0,3}(?:(?:number|no|nr|id|code|is|was)\W{1,3}){0,2}"
    r"|\b[A-Z]{2}\d\d (?:\w{4} )*|[\w#/-]|\d[.,])\Z",
    re.IGNORECASE,
)
_CUE_DISTANCE = 40


def find_card_numbers(text: str) -> Iterator[tuple[int, int]]:
    for match in _FIGURES.finditer(text):
        before, digits = text[max(match.start() - _CUE_DISTANCE, 0) : match.start()], re.sub(r"\D", "", match[0])
        is_called_a_card = len(digits) in (15, 16) and _CARD_CUE.search(before)
        if not _OTHER_NUMBER_CUE.search(before) and (
            is_called_a_card or (_ISSUED.fullmatch(digits) and passes_luhn(digits))
        ):
            yield match.span()


def passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0
