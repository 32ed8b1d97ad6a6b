"""Turn statements into facts, keep their history, and age and find them.

The rule for what supersedes is in two files:

- `resolution.py`: within one slot (a subject and an attribute), whether a new value supersedes, contests or joins the
  current one. Start at `_SlotHistoryBuilder._supersedes`.
- `judge/rules.py`: whether a statement in free text ends an earlier fact, in any slot. Start at
  `FactStatementPair.decide`.

`remember` starts in `service.py`. `extract/` reads claims from the text, `statements.py` stores them as observations,
`record.py` resolves their slots, `judge/` compares them with earlier facts, and `verdicts.py` reports the result.
"""
