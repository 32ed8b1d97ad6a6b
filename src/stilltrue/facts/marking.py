"""Pin a fact, or share it with every project. Only the user can."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.ids import parse_id
from stilltrue.messages import user_message
from stilltrue.observations import Observation
from stilltrue.results.facts import Fact
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, marks, observations
from stilltrue.store.facts.marks import Mark


def set_mark(context: Context, name: str, mark: Mark, is_on: bool) -> Fact:
    context.require_owner("pin or share a fact")
    with fact_write_transaction(context) as reader:
        tx, fact = reader.tx, reader.get_value_period(parse_id(name, "fact").number)
        if not is_on:
            # Clear it on every statement, so that erasing or undoing one of them cannot bring the mark back.
            for observation in observations.by_fact(tx, fact.number):
                if observation.act in ("state", "confirm"):
                    marks.add(tx, observation.gid, mark, False)
        elif fact.has_ended(reader.at):
            raise StilltrueError(user_message("fact_retired", number=fact.number))
        else:
            marks.add(tx, observations.by_number(tx, fact.wording).gid, mark, True)
        return reader.build_facts([fact])[0]


@contextmanager
def keeping_pins(context: Context, tx: Transaction) -> Iterator[None]:
    """Refuse an assistant's write that ends a pinned fact. The error rolls the transaction back."""
    pinned = set() if context.is_owner else marks.marked_facts(tx, "pinned")
    yield
    if pinned and pinned - marks.marked_facts(tx, "pinned"):
        context.require_owner("replace or retract a fact that the user has pinned")


def marks_of(tx: Transaction, statement: Observation) -> list[Mark]:
    """Return the marks on the statement's fact."""
    number = facts.fact_id_for_observation(tx, statement.gid)
    return [mark for mark in get_args(Mark) if number in marks.marked_facts(tx, mark)]


def pass_on(tx: Transaction, inherited: list[Mark], replacement: Observation) -> None:
    """Give a replaced fact's marks to its new wording, if those are the user's own words."""
    if replacement.is_from_user and replacement.act == "state":
        for mark in inherited:
            marks.add(tx, replacement.gid, mark, True)
