import re

import pytest
from real_assistants import REPLY, converse, is_available

from stilltrue import Memory

DECISION = "Let's use MySQL for the orders database."
REVERSAL = "Change of plan: we're switching the orders database from MySQL to Postgres."


@pytest.mark.usefixtures("model_folder")
def test_a_decision_and_its_reversal_pass_between_codex_and_gemini(user, shop, home, cli, missing):
    if not is_available():
        missing("Codex and Gemini CLI need bubblewrap and Node. Run scripts/assistants.")
    cli("mcp", "install", "codex", "gemini", "--yes")

    def current_part_of_brief(request):
        return re.search(r"stilltrue-memory(.*?)(Lately reversed|The last conversation)", request)[1]

    converse("codex", user, shop, DECISION)
    request = converse("gemini", user, shop, f"{REVERSAL} <private>Ana is leaving.</private>")
    assert DECISION in current_part_of_brief(request) and "tool server 'stilltrue'" in request
    brief = current_part_of_brief(converse("codex", user, shop, "Which page is slow?"))
    assert REVERSAL in brief and DECISION not in brief

    with Memory(home) as memory:
        memory._take_in()
        assert memory.status().scopes == {"shop": 6}
        texts = [memory.show(f"chunk_{number}").text for number in range(1, 7)]
    assert texts == [DECISION, REPLY, REVERSAL, REPLY, "Which page is slow?", REPLY]
