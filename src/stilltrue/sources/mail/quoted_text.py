"""Separate what the writer of a mail added from what they quote."""

import re
from typing import NamedTuple

_WROTE = re.compile(
    r"\b(?:wrote|writes|a écrit|schrieb|escribió|escreveu|ha scritto|schreef|skrev|napisa[łl]|написал|пишет)"
    r"|写道|작성|書きました|<[^\s<>@]+@[^\s<>]+>",
    re.IGNORECASE,
)
_OPENS = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den|W dniu)\b.*\d")
_FROM = r"From|Von|De|Da|Van|Från|Fra|Od|От|差出人|发件人|보낸 사람"
_SENT = r"Sent|Gesendet|Envoyé|Enviad[oa](?: el| em)?|Inviato|Verzonden|Skickat|Sendt|Отправлено"
_SENT += r"|送信日時|发送时间|보낸 날짜"
_SUBJECT = r"Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp|Ämne|Emne|Temat|Тема|件名|主题|제목"
# Outlook marks no lines. All that follows its block of headers is the earlier mail. A ticket has "From" and "To" too.
_EARLIER = re.compile(
    rf"^(?:-{{2,}} ?(?:Original|Ursprüngliche|Message d'origine|Mensaje original|Mensagem original)[\w ]{{0,20}}-{{2,}}"
    rf"|(?:_{{10,}}\n\n?)?\*?(?:{_FROM}) ?[:：].*\n\n?"
    rf"(?:\*?(?:{_SENT})|(?:.+\n\n?){{0,6}}\*?(?:{_SUBJECT})) ?[:：])",
    re.MULTILINE | re.IGNORECASE,
)
_FORWARDED = re.compile(
    r"^(?:> ?)?(?:-{2,} ?(?:Forwarded|Weitergeleitete|Message transféré)|Begin forwarded)", re.M | re.I
)
_SIGNATURE = re.compile(r"^-- ?$", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^(?:> ?)++", re.MULTILINE)


class BodyParts(NamedTuple):
    text: str
    """The new text, with the signature and anything forwarded."""
    own_words: str
    """The writer's own words alone."""
    quoted: str


def split_body(body: str, *, is_reply: bool, is_forward: bool) -> BodyParts:
    forward, earlier = _FORWARDED.search(body), _EARLIER.search(body)
    # A reply quotes a forward that came before it.
    is_forward_quoted = forward and (forward[0][0] == ">" or (earlier and earlier.start() < forward.start()))
    if is_forward_quoted and is_reply and not is_forward:
        forward = None
    cut = min((mark.start() for mark in (forward, earlier) if mark), default=len(body))
    new, quoted = _split_quoted_lines(body[:cut].split("\n"))
    own_words = _SIGNATURE.split(new, maxsplit=1)[0]
    if is_forward and cut == len(body) and not quoted:  # Nothing marks where the other's words begin.
        own_words = ""
    if forward or is_forward or not is_reply:
        return BodyParts(body, own_words, "")
    return BodyParts(new, own_words, _QUOTE_MARKS.sub("", f"{quoted}\n\n{body[cut:]}"))


def _split_quoted_lines(lines: list[str]) -> tuple[str, str]:
    """Return the new and the quoted text. Replies between and under quoted lines count as new."""
    new: list[str] = []
    quoted: list[str] = []
    for number, line in enumerate(lines):
        if line.startswith(">"):
            new.append("")
            quoted.append(line)
        elif (opening := _attribution(lines, number)) is None:
            new.append(line)
        else:
            del new[len(new) - (number - opening) :]
            quoted += ["", *lines[opening : number + 1]]
            following = next((later for later in lines[number + 1 : number + 5] if later.strip()), ">")
            if not following.startswith(">"):
                quoted += lines[number + 1 :]
                break
    return "\n".join(new), "\n".join(quoted)


def _attribution(lines: list[str], number: int) -> int | None:
    """If this line ends an "On Monday, Ana wrote:", return the number of the line on which that starts."""
    line = lines[number].rstrip()
    if not (line.endswith((":", "：")) and len(line) < 300):
        return None
    is_wrapped = number and not _OPENS.match(line) and _OPENS.match(lines[number - 1][:300])
    whole = f"{lines[number - 1]} {line}" if is_wrapped else line
    is_marked = any(later.startswith(">") for later in lines[number + 1 : number + 4])
    if _WROTE.search(whole) and (is_marked or (_OPENS.match(whole) and re.search(r"\d:\d\d|@", whole))):
        return number - bool(is_wrapped)
    return None
