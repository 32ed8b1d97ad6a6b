"""Undo the facts that were learnt from messages that the user has since rewound."""

from stilltrue.context import Context
from stilltrue.facts import corrections
from stilltrue.facts.statements import default_speaker
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.ids import Id
from stilltrue.store import transcripts


def undo_rewound_facts(context: Context) -> None:
    with context.database.read() as tx:
        if not transcripts.rewound_statements(tx):
            return
    with fact_write_transaction(context) as reader:
        for scope, number in transcripts.rewound_statements(reader.tx):
            reader.tx.scope = scope
            corrections.undo(reader, default_speaker(context), str(Id("observation", number)), keep_both=False)
