"""How many of the outside cases give exactly the expected period, through the public `search`."""

import tempfile
from datetime import datetime

from corpora import DATA, read_lines

from stilltrue import Memory

if __name__ == "__main__":
    cases, exact, wrong = read_lines(DATA / "time" / "ranges.jsonl"), 0, 0
    with tempfile.TemporaryDirectory() as home:
        for case in cases:
            with Memory(home, now=case["now"]) as memory:
                period = memory.search(case["text"]).range
            read = period and [edge.replace(tzinfo=None) for edge in (period.start, period.end)]
            if read == [datetime.fromisoformat(case[edge]) for edge in ("start", "end")]:
                exact += 1
            else:
                wrong += period is not None
                print(f"{'wrong' if period else 'not read'}: {case['text']}")
    print(f"{exact} of {len(cases)} exact ({100 * exact / len(cases):.1f}%), {wrong} read wrongly")
