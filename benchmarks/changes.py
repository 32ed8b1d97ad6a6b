"""On made-up lives: how many of the changes `Memory.changes` lists, how many of its entries are real, and its cost.

An entry is real if its two sides are labelled with one key, the later as a change, and its values are the labels'.
"""

import argparse
import tempfile
import time

from corpora import table
from lives import Label, Life, overlap, read_lives

from stilltrue import Memory
from stilltrue.results.changes import ValueChange


def changes_in(life: Life) -> list[Label]:
    """Taking an item off a list is no change of a value."""
    lists = {label.key for label in life.labels if label.sign == "+"}
    return [label for label in life.labels if label.sign in ">-" and label.key not in lists]


def label_of(life: Life, old: tuple[str, str], new: tuple[str, str | None]) -> Label | None:
    """Each side is a record's ref and a value."""
    keys = {one.key for one in life.labels if one.ref == old[0] and one.sign != "~" and overlap(one.value, old[1])}
    own = (one for one in life.labels if one.ref == new[0] and one.key in keys and one.sign in "=>-")
    return next((one for one in own if (one.sign == "-" if new[1] is None else overlap(one.value, new[1]))), None)


def label_of_entry(life: Life, change: ValueChange) -> Label | None:
    return label_of(life, (change.old.source.ref, change.old.value or "?"), (change.new.source.ref, change.new.value))


def main(folder: str, is_verbose: bool) -> None:
    entries, wanted, importing, finding = [], 0, 0.0, 0.0
    for life in read_lives(folder):
        with tempfile.TemporaryDirectory() as home, Memory(home, now=life.now) as memory:
            memory.find_changes()
            started = time.perf_counter()
            memory.add(life.records)
            added = time.perf_counter()
            found = memory.changes()
            importing, finding = importing + added - started, finding + time.perf_counter() - added
        wanted += len(changes_in(life))
        entries += [
            (one, (label := label_of_entry(life, one)), (life.name, label) if label in changes_in(life) else None)
            for one in found
        ]
    for one, label, _ in entries if is_verbose else ():
        print(
            bool(label),
            one.certainty,
            one.topic,
            "|",
            one.old.value,
            "→",
            one.new.value,
            "|",
            one.old.source.quote,
            "|",
            one.new.source.quote,
        )
    rows = []
    for name, own in (("All", entries), ("Sure", [entry for entry in entries if entry[0].certainty == "sure"])):
        found = len({key for *_, key in own if key})
        rows.append([name, len(own), 100 * sum(bool(label) for _, label, _ in own) / len(own), 100 * found / wanted])
    table(["entries", "listed", "real, %", f"of {wanted} changes found, %"], rows)
    print(f"Finding them took {finding / importing:.1f} times as long as importing and embedding.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="test", choices=("test", "calibrate"))
    parser.add_argument("-v", dest="is_verbose", action="store_true", help="Show each entry.")
    main(**vars(parser.parse_args()))
