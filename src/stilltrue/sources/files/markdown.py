"""Turn the markup that Obsidian, Logseq and Roam add to Markdown into what their reading views show.

Ordinary Markdown reads well as it is, and stays. Markdown parsers know none of this markup, and cannot give back the
rest of a text unchanged.
"""

import re

_BULLET = r"[ \t>]*+(?:[-*+]|\d{1,3}[.)])[ \t]++"
_STRUCK = r"(?:(?!~~|\n[ \t]*+\n).)+"
_MARKUP = re.compile(
    # Code and addresses come first, so that nothing in them is taken for markup.
    r"(?P<verbatim>^[ \t>]*+(?:[-*+] )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+(?![^\n]*~~))"
    r".*?(?:^[ \t>]*+(?P=fence)|\Z)|(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]+?(?P=ticks)|https?://[^\s)\]>]++|\\[\[~%])"
    rf"|^(?P<ticked>{_BULLET}\[[xX-]\] )~~(?P<task>{_STRUCK})~~(?=[ \t]*+(?:$|[✅❌]))"
    rf"|(?P<line>^(?:{_BULLET}|#{{1,6}} )(?:\[.\] )?~~{_STRUCK}~~[ \t]*+(?:\n|\Z)"
    r"|^[ \t]*+(?:- )?(?:id:: [0-9a-f-]{36}|collapsed:: \w+)[ \t]*+(?:\n|\Z)"
    r"|^\[[^\[\]\n]++\]: *+<?data:\S++)"
    rf"|(?P<hidden>%%.*?%%|<!--(?:(?!<!--).)*?-->|(?<!~)~~(?![\s~]){_STRUCK}(?<!\s)~~"
    r"|<(?P<tag>del|s|strike)>(?:(?!<(?P=tag)>).)*?</(?P=tag)>)(?P<space> ?)"
    r"|(?P<block_id>(?:^|[ \t])\^[A-Za-z0-9-]{3,}+[ \t]*+$)"
    r"|!\[(?P<alt>[^\[\]\n]*+)\]\(<?data:[^()]*+\)"
    r"|\{\{\[\[(?P<roam_task>TODO|DONE)\]\]\}\}"
    r"|(?P<embed>!?)\[\[(?P<link>[^\[\]\n]++)\]\](?!\()"
    r"|^(?P<quote>[ \t]*+>[ \t>]*+)\[!(?P<callout>[\w-]++)[^\[\]\n]*+\][+-]?[ \t]*+(?P<untitled>$)?",
    re.MULTILINE | re.DOTALL,
)
_PASTED_PICTURE = re.compile(r"Pasted image \d+\.\w+")


def resolve_markup(text: str) -> str:
    """Leave out comments, struck text and ids, and show links and callouts by their words."""
    return _MARKUP.sub(_shown, text)


def _shown(match: re.Match[str]) -> str:
    if match["link"]:
        return _link_text(match["link"], is_embed=bool(match["embed"]))
    if match["ticked"]:  # Some apps strike a task out when it is ticked, which does not take it back.
        return match["ticked"] + resolve_markup(match["task"])
    if match["callout"]:
        return match["quote"] + ("" if match["untitled"] is None else f"{match['callout'].capitalize()}:")
    if match["roam_task"]:
        return "[ ]" if match["roam_task"] == "TODO" else "[x]"
    if match["hidden"]:
        follows_a_word = match.string[match.start() - 1 : match.start()].strip()
        return match["space"] if follows_a_word else ""
    return match["verbatim"] or match["alt"] or ""


def _link_text(link: str, *, is_embed: bool) -> str:
    """A link that is shown by other words also names its page: "the dentist (Dr Okafor)"."""
    target, _, shown = link.replace("\\|", "|").partition("|")
    page, *sections = re.split(r"#(?=\S)", target.strip())
    name = " > ".join(part for part in (page.removesuffix(".md"), *sections) if part and not part.startswith("^"))
    if is_embed:  # What follows the bar is a picture's size.
        return "" if _PASTED_PICTURE.search(name) else name
    shown, page_name = shown.strip(), page.removesuffix(".md").rpartition("/")[2]
    if not shown:
        return name
    return shown if page_name.casefold() in shown.casefold() else f"{shown} ({page_name})"
