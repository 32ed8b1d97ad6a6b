"""Write the number of a list's item, so that "clause 4(b)" can be found."""

from string import ascii_lowercase


def format_list_number(number: int, style: str) -> str:
    """`style` is how the first item looks: "a", "A", "i", "I" or "01". Any other gives plain digits."""
    from roman_numerals import MAX, RomanNumeral

    if style not in ("a", "A", "i", "I") or not 0 < number <= MAX:
        return f"{number:02}" if style == "01" else str(number)
    rounds, letter = divmod(number - 1, len(ascii_lowercase))
    text = str(RomanNumeral(number)) if style in "iI" else ascii_lowercase[letter] * (rounds + 1)
    return text.upper() if style.isupper() else text.lower()


def parse_integer(text: str | None, default: int) -> int:
    text = (text or "").strip()
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 10 else default
