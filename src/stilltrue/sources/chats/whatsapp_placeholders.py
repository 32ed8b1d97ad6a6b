"""Tell what a person wrote from what WhatsApp puts in place of a photo, a call or a deleted message."""

import re
from collections import Counter
from functools import cached_property

from stilltrue.sources.chats.whatsapp_stamps import DIRECTION_MARKS

_DIRECTION = re.compile(f"[{DIRECTION_MARKS}]")
_MEDIA = r"[^\n]{1,100}\.(?:jpe?g|png|webp|gif|mp4|mov|mp3|m4a|opus)"
_DELETED = r"\A(?:This message was deleted|You deleted this message|Missed \w+ call|null)\.?\Z"
_PLACEHOLDER = re.compile(
    rf"[\u200e\u200f]?<[^<>:\n]{{1,24}}: {_MEDIA}{_DIRECTION.pattern}*>"
    rf"|^{_DIRECTION.pattern}*(?:{_MEDIA} \(file attached\)|[A-Z]{{3}}-\d{{8}}-WA\d+\.\w+\W{{1,3}}\([^()\n]{{1,30}}\))$"
    rf"|\u200e?<This message was edited>$|(?<=\s)[\u200e\u200f]<[^<>\n]{{1,50}}>\Z|\u200e\w+ omitted$|{_DELETED}",
    re.MULTILINE,
)
_BRACKETED = re.compile(r"<[^<>\n]{2,50}>(?=\n|\Z)")
# Nearly every language's placeholder has its word for "media". None starts in lower case, as a typed aside tends to.
_NAMES_MEDIA = re.compile(
    r"<(?![a-z]).*(?i:\b(?:multi)?m[eéí]d[iy](?:as?|en|os)\b|\bomitted>|меди?[аі]|وسائط|رسانه|מדיה|میڈیا|媒[体體]|メディア|미디어)"
)
_MIN_REPEATS = 3
_MAX_NOTICE_WORDS = 6
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")
# Stored ids were made from the text that these two leave, so they must never change.
_LEFT_OUT_OF_IDS = re.compile(
    rf"\u200e?<\w[\w ]{{0,20}}: {_MEDIA}>|^\u200e?{_MEDIA} \([\w ]{{1,30}}\)$|\u200e?<This message was edited>$"
    rf"|\u200e<[\w .]{{1,50}}>$|\u200e\w+ omitted$|\A<\w+(?: \w+){{1,4}}>$|{_DELETED}",
    re.MULTILINE,
)
_MARKS_LEFT_OUT_OF_IDS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")


class PlaceholderFilter:
    """Give it all of a chat's messages with `observe`, and then ask for the text of each."""

    def __init__(self) -> None:
        self._bracketed = Counter[str]()
        self._has_unmarked_lines = False

    def observe(self, stamp: re.Match[str], text: str) -> None:
        self._has_unmarked_lines |= stamp[0].startswith("[")
        if bracketed := _BRACKETED.match(remove_direction_marks(text).strip()):
            self._bracketed[bracketed[0]] += 1

    def written_text(self, stamp: re.Match[str], text: str) -> str:
        text = _PLACEHOLDER.sub("", text.strip()).strip()
        if stamp["ios"] and self._is_ios_notice(stamp, text):
            return ""
        text = remove_direction_marks(text).strip()
        bracketed = _BRACKETED.match(text)
        return text[bracketed.end() :].strip() if bracketed and self._is_media(bracketed[0], stamp) else text

    @cached_property
    def _repeated_placeholder(self) -> str | None:
        """In a language that is not known here, the placeholder is the one text in brackets that keeps coming."""
        if any(map(_NAMES_MEDIA.match, self._bracketed)):
            return None
        return next((text for text, count in self._bracketed.most_common(1) if count >= _MIN_REPEATS), None)

    def _is_media(self, bracketed: str, stamp: re.Match[str]) -> bool:
        return bool(_NAMES_MEDIA.match(bracketed)) or (not stamp["ios"] and bracketed == self._repeated_placeholder)

    def _is_ios_notice(self, stamp: re.Match[str], text: str) -> bool:
        """iOS opens its own words with a direction mark. On a right-to-left phone, a typed message may have one too."""
        if text.startswith("\u200f"):  # The line of a photo or a recording starts with a mark as well.
            is_short = "\n" not in text and len(text.split()) <= _MAX_NOTICE_WORDS
            return is_short and self._has_unmarked_lines and stamp[0].startswith("\u200f")
        is_right_to_left = "\u200f" in stamp[0] or not stamp["h"].isascii()
        return _is_marked_line(text) and (not is_right_to_left or bool(_RIGHT_TO_LEFT.search(text)))


def remove_direction_marks(text: str) -> str:
    return _DIRECTION.sub("", text)


def identifying_text(text: str) -> str:
    """Return the text that a message's id is made from. It is empty for some messages that are kept all the same."""
    text = _LEFT_OUT_OF_IDS.sub("", text.strip()).strip()
    return "" if _is_marked_line(text) else _MARKS_LEFT_OUT_OF_IDS.sub("", text)


def _is_marked_line(text: str) -> bool:
    """A poll, a place and a document open with the mark too, but have more lines or a colon."""
    return text.startswith("\u200e") and "\n" not in text and ": " not in text
