"""Find stilltrue's own output in a terminal. If recorded, old answers and erased text would return as evidence."""

import re
from collections.abc import Container, Sequence
from itertools import pairwise

_PROMPT = re.compile(
    r"(?:\(\S{1,40}\) ?)?(?:\[?[\w.-]+ ?@ ?[\w.-]+.{0,100}?[$#%>]|PS \S.{0,120}?>|[A-Z]:\\.{0,120}?>"
    r"|(?:[~/]\S{0,100} ?(?:(?:git:)?[(\[]\S{1,60}[)\]] ?)?|(?:ba|z)?sh-[\d.]+)[$#%>]|[$#%❯➜λ→»])(?: |$)"
)
_COMMAND = re.compile(
    r"(?:(?<![\w~.-])(?<!cd )\S*?st[il1|]{3}true(?:\.exe)?|scripts/run)(?: -\S+(?: [^-\s]\S*)?)* "
    r"(?:ask|chats?|search|show|facts|why|remember|forget|brief|confirm|retract|undo|alias|add|watch|export|demo|serve"
    r"|capture|status|outbound|mcp|trip|do|tasks|sync|desktop|models|config)\b"
)
# Every passage and fact is printed with its id, and a chat has its own prompt.
_SIGNATURE = re.compile(
    r"\[\[ ?(?:chunk|fact|web)[_ ]{1,2}\d|\b(?:chunk|chat)[_ ]{0,2}[\dl]+ ?\W{0,2} ?[\dl]{1,2} ?[A-Z][a-z]{2} ?\d{4}"
    r"|^\W{0,3}(?:\w+ )?fact[_ ]{1,2}\d+ \S|\"(?:chunk|fact)[_ ]{1,2}\d+\"|^st[il1|]{3}true ?[>›]"
)
# In a window that is more than a terminal, only this many rows around an id are taken for output.
_NEARBY_ROWS = 12


def find_own_output_rows(texts: Sequence[str], blocked_rows: Container[int], *, is_terminal: bool) -> set[int]:
    """Find the rows from a stilltrue command to the next prompt.

    If the command has scrolled away, the output is recognised by its ids or by rows that were blocked before.
    """
    prompts = [index for index, text in enumerate(texts) if _PROMPT.match(text)]
    output_rows: set[int] = set()
    for start, end in pairwise(dict.fromkeys([0, *prompts, len(texts)])):
        rows = range(start, end)
        has_prompt = start in prompts
        commands = [i for i in rows if _COMMAND.search(texts[i]) and (is_terminal or (has_prompt and i == start))]
        with_ids = [i for i in rows if _SIGNATURE.search(texts[i]) or (not has_prompt and i in blocked_rows)]
        if is_terminal and with_ids:
            output_rows.update(rows)
        elif commands:
            output_rows.update(range(commands[0], end))
        for row in with_ids:
            if row not in blocked_rows:
                output_rows.update(range(max(row - _NEARBY_ROWS, start), min(row + _NEARBY_ROWS + 1, end)))
    return output_rows
