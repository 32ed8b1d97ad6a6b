"""Give an assistant's hooks their text: the brief when a conversation starts, and the facts that bear on a prompt."""

from functools import partial

from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.brief import build_brief
from stilltrue.assistants.hook_text import frame_brief, frame_prompt_facts
from stilltrue.assistants.prompt_facts import facts_for_prompt
from stilltrue.assistants.time_limit import run_within
from stilltrue.facts.prefetch import check_token_budget
from stilltrue.mcp.open_memory import open_memory
from stilltrue.results.facts import FactBrief

# The assistant waits until its hook has ended.
TIMEOUT_SECONDS = 5
_BUSY = "The memory is busy, so there is no brief. The facts tool can give it later."


def startup_brief(access: AssistantAccess, tokens: int) -> FactBrief:
    return run_within(TIMEOUT_SECONDS, partial(_startup_brief, access, tokens), _BUSY)


def prompt_facts(access: AssistantAccess, prompt: str) -> str:
    """Return the text to add before the prompt, which is empty if no fact bears on it."""
    return run_within(TIMEOUT_SECONDS, partial(_prompt_facts, access, prompt), _BUSY).text


def _startup_brief(access: AssistantAccess, tokens: int) -> FactBrief:
    check_token_budget(tokens)
    memory, scope, _ = open_memory(access)
    with memory:
        brief = build_brief(memory._context, tokens)
        if brief.text:
            memory.log_read("brief", None, [fact.id for fact in brief.facts])
    return frame_brief(brief, scope, read_only=access.read_only)


def _prompt_facts(access: AssistantAccess, prompt: str) -> FactBrief:
    memory, *_ = open_memory(access)
    with memory:
        found = facts_for_prompt(memory._context, prompt)
        if not found.facts:
            return found
        memory.log_read("prompt", None, [fact.id for fact in found.facts])
    return frame_prompt_facts(found)
