"""Format records as text, one per line. Stored text is quoted and escaped, so it cannot imitate the server's lines."""

import json
import re

from stilltrue.facts.fact_text import escape_citations
from stilltrue.mcp.compact_results import CompactRecord

_ACTIONS = {"add": "Added", "coexist": "Added", "merge": "Known already", "supersede": "Replaced"}
_ACTIONS |= {"contest": "Contested", "retract": "Retracted"}
_SLOT_FIELDS = ("subject", "attribute", "value")
_SOURCE_LABELS = {"author": "by", "app": "app", "title": "title", "page": "page", "url": "url"}


def format_fact(record: CompactRecord) -> str:
    slot = ", ".join(f"{name} {quote_and_escape(record[name])}" for name in _SLOT_FIELDS if name in record)
    day = (record.get("confirmed") or record["valid_from"])[:10]
    details = [slot or "a note", f"by {', '.join(map(_format_name, record['sources']))}, {day}", _format_scope(record)]
    if "confidence" in record:
        details.append(f"{record['confidence']:.0%} sure")
    if "superseded_by" in record:
        details.append(f"replaced by {record['superseded_by']}")
    if "contested_by" in record:
        details.append(f"against {', '.join(record['contested_by'])}")
    for note in record.get("doubts", ()):
        details.append(f"{note['id']} may have changed it: {quote_and_escape(note['text'])}")
    line = _format_line(record, record["text"], details)
    return f"{line} {escape_citations(record['reason'])}" if "reason" in record else line


def format_passage(record: CompactRecord) -> str:
    details = [record["time"][:16].replace("T", " ")]
    details += [f"{label} {_format_name(str(record[key]))}" for key, label in _SOURCE_LABELS.items() if key in record]
    details += ["" if record["outdated"] else ", ".join(record.get("facts", ())), _format_scope(record)]
    details += [f"may have been changed by {', '.join(record['later'])}" if "later" in record else ""]
    return _format_line(record, record.get("quote") or record.get("text", ""), details)


def format_verdict(record: CompactRecord) -> list[str]:
    ended_nothing = record["action"] == "retract" and "retired" not in record
    facts = {fact["id"]: fact for fact in (record.get("fact"), *record.get("retired", ())) if fact}
    lines = [f"{'Noted' if ended_nothing else _ACTIONS[record['action']]}. {escape_citations(record['reason'])}"]
    lines += [format_fact({name: value for name, value in fact.items() if name != "reason"}) for fact in facts.values()]
    lines += format_fact_section("It may have changed these, which are now in doubt:", record.get("doubted", []))
    return lines + format_fact_section("Similar, and still held to be true:", record.get("similar", []))


def format_change(record: CompactRecord) -> list[str]:
    old, new = (
        quote_and_escape(record[side]["value"]) if "value" in record[side] else "no value" for side in ("old", "new")
    )
    head = f"{quote_and_escape(record['topic'])} changed from {old} to {new} ({record['certainty']}):"
    return [head, format_passage(record["old"]["source"]), format_passage(record["new"]["source"])]


def format_other_slots(subject: str, slots: list[CompactRecord]) -> str:
    listed = "; ".join(
        f"{quote_and_escape(slot['attribute'])} is {quote_and_escape(slot['value'])} ({slot['id']})" for slot in slots
    )
    return f"Also held for {quote_and_escape(subject)}: {listed}."


def format_passage_section(heading: str, passages: list[CompactRecord]) -> list[str]:
    return [heading, *map(format_passage, passages)] if passages else []


def format_fact_section(heading: str, facts: list[CompactRecord]) -> list[str]:
    return [heading, *map(format_fact, facts)] if facts else []


def quote_and_escape(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False).replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return escape_citations(escaped)


def _format_line(record: CompactRecord, text: str, details: list[str]) -> str:
    mark = ("OUTDATED " if record["outdated"] else "") + (f"({record['standing']}) " if "standing" in record else "")
    return f"[[{record['id']}]] {mark}{quote_and_escape(text)} ({'; '.join(filter(None, details))})"


def _format_name(text: str) -> str:
    return text if re.fullmatch(r"[\w./:@%+-]+", text) else quote_and_escape(text)


def _format_scope(record: CompactRecord) -> str:
    return f"scope {record['scope']}" if "scope" in record else ""
