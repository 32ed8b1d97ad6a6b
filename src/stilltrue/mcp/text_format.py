"""Records as text, one to a line. Stored text is quoted and escaped, so it cannot pass for a line of ours."""

import json
import re

from stilltrue.facts.fact_text import defused
from stilltrue.mcp.compact_results import Record

_ACTIONS = {"add": "Added", "coexist": "Added", "merge": "Known already", "supersede": "Replaced"}
_ACTIONS |= {"contest": "Contested", "retract": "Retracted"}


def fact(record: Record) -> str:
    slot = ", ".join(f"{name} {quoted(record[name])}" for name in ("subject", "attribute", "value") if name in record)
    day = (record.get("confirmed") or record["valid_from"])[:10]
    about = [slot or "a note", f"by {', '.join(map(_name, record['sources']))}, {day}", _scope(record)]
    about += [f"{record['confidence']:.0%} sure" if "confidence" in record else ""]
    about += [f"replaced by {record['superseded_by']}" if "superseded_by" in record else ""]
    about += [f"against {', '.join(record['contested_by'])}" if "contested_by" in record else ""]
    about += [f"{note['id']} may have changed it: {quoted(note['text'])}" for note in record.get("doubts", ())]
    line = _line(record, record["text"], about)
    return f"{line} {defused(record['reason'])}" if "reason" in record else line


def passage(record: Record) -> str:
    about = [record["time"][:16].replace("T", " "), f"by {_name(record['author'])}" if "author" in record else ""]
    about += [f"{name} {_name(str(record[name]))}" for name in ("app", "title", "page", "url") if name in record]
    about += ["" if record["outdated"] else ", ".join(record.get("facts", ())), _scope(record)]
    about += [f"may have been changed by {', '.join(record['later'])}" if "later" in record else ""]
    return _line(record, record.get("quote") or record.get("text", ""), about)


def verdict(record: Record) -> list[str]:
    is_idle = record["action"] == "retract" and "retired" not in record
    given = {one["id"]: one for one in (record.get("fact"), *record.get("retired", ())) if one}
    said = [f"{'Noted' if is_idle else _ACTIONS[record['action']]}. {defused(record['reason'])}"]
    said += [fact({name: value for name, value in one.items() if name != "reason"}) for one in given.values()]
    said += under("It may have changed these, which are now in doubt:", record.get("doubted", []))
    return said + under("Similar, and still held to be true:", record.get("similar", []))


def change(record: Record) -> list[str]:
    old, new = (quoted(record[side]["value"]) if "value" in record[side] else "no value" for side in ("old", "new"))
    head = f"{quoted(record['topic'])} changed from {old} to {new} ({record['certainty']}):"
    return [head, passage(record["old"]["source"]), passage(record["new"]["source"])]


def slots(subject: str, held: list[Record]) -> str:
    listed = "; ".join(f"{quoted(one['attribute'])} is {quoted(one['value'])} ({one['id']})" for one in held)
    return f"Also held for {quoted(subject)}: {listed}."


def under(heading: str, facts: list[Record]) -> list[str]:
    return [heading, *map(fact, facts)] if facts else []


def quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False).replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return defused(escaped)


def _line(record: Record, text: str, about: list[str]) -> str:
    mark = ("OUTDATED " if record["outdated"] else "") + (f"({record['standing']}) " if "standing" in record else "")
    return f"[[{record['id']}]] {mark}{quoted(text)} ({'; '.join(filter(None, about))})"


def _name(text: str) -> str:
    return text if re.fullmatch(r"[\w./:@%+-]+", text) else quoted(text)


def _scope(record: Record) -> str:
    return f"scope {record['scope']}" if "scope" in record else ""
