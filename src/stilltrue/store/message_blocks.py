"""Stores an answer's blocks as kinds and offsets into its message's text, so that no words are stored twice."""

import json
from collections.abc import Mapping, Sequence

from stilltrue.ids import cited_ids
from stilltrue.results.answers import AnswerBlock


def replace_citations(text: str, replacements: Mapping[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def encode(blocks: Sequence[AnswerBlock], citations: Mapping[str, str]) -> str | None:
    """Return JSON with each block's kind and the spans of its text, quote and standing in the stored text."""
    rows, start = [], 0
    for block in blocks:
        text = replace_citations(block.text, citations)
        quote, standing = (_span(part, text, start) for part in (block.quote, block.standing))
        rows.append([block.kind, (start, start + len(text)), quote, standing])
        start += len(text) + len("\n\n")
    return json.dumps(rows, separators=(",", ":")) if rows else None


def decode(encoded: str | None, stored_text: str, citations: Mapping[str, str]) -> list[AnswerBlock]:
    blocks = []
    for kind, (start, end), *spans in json.loads(encoded or "[]"):
        text = replace_citations(stored_text[start:end], citations)
        if kind not in ("quotation", "earlier"):
            blocks.append(AnswerBlock(kind, text))
        elif text.endswith("]]") and (cited := cited_ids(text[text.rfind("[[") :])):
            # Ids differ between devices and rebuilds, so the source is read from the citation that ends the block.
            quote, standing = (stored_text[slice(*span)] if span else None for span in spans)
            blocks.append(AnswerBlock(kind, text, cited[0], quote, standing))
        else:  # The source has gone, and its citation with it.
            blocks.append(AnswerBlock("prose", text))
    return blocks


def _span(part: str | None, text: str, offset: int) -> tuple[int, int] | None:
    if part is None or part not in text:
        return None
    start = offset + text.index(part)
    return start, start + len(part)
