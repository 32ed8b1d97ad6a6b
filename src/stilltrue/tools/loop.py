"""The tool-use loop, which runs until the model is done, repeats itself, or has used its rounds."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from stilltrue.models.chat import ModelReply, Prompt, PromptMessage, ToolCall
from stilltrue.tools import contract
from stilltrue.tools.contract import Tool, ToolCallOutcome

MAX_PARALLEL_CALLS = 4
MAX_CALLS_PER_ROUND = 8
_REPEAT = "Not run: a repeat, or one too many."
_CUT = "Not run: your reply was cut off at its limit. Do it in smaller pieces."


def run(
    call_model: Callable[[Prompt], ModelReply],
    prompt: Prompt,
    tools: Sequence[Tool[Any]],
    should_continue: Callable[[int, list[ToolCallOutcome]], bool],
    call_tool: Callable[[Mapping[str, Tool[Any]], ToolCall], ToolCallOutcome] = contract.call_tool,
    *,
    patience: int = 0,
) -> str:
    """Alternate model calls and tool calls, and return the model's final text, if any.

    A round is one model call and then its tool calls: in parallel if they only read, otherwise in order.
    `should_continue` gets the number of rounds done and the last round's outcomes. The loop tolerates `patience` rounds
    in which no call could be run, and ends at the next.
    """
    named = {tool.name: tool for tool in tools}
    prompt = replace(prompt, tools=tuple(tool.spec for tool in tools))
    seen: set[tuple[str, str]] = set()
    rounds, outcomes = count(), list[ToolCallOutcome]()
    while should_continue(next(rounds), outcomes):
        message = (reply := call_model(prompt)).message
        fresh = {(call.name, call.arguments): call for call in message.calls if (call.name, call.arguments) not in seen}
        acts = any(name in named and named[name].effect in ("write", "shell", "remember") for name, _ in fresh)
        is_cut = acts and not reply.is_whole
        calls = {} if is_cut else dict(list(fresh.items())[:MAX_CALLS_PER_ROUND])
        if not message.calls or (not calls and (patience := patience - 1) < 0):
            return message.text
        if acts and not is_cut:  # What was read or run before may now come out otherwise.
            outcomes = [call_tool(named, call) for call in calls.values()]
            seen = set(calls) if all(outcome.error for outcome in outcomes) else set()
        else:
            seen.update(calls)
            with ThreadPoolExecutor(MAX_PARALLEL_CALLS) as pool:
                outcomes = list(pool.map(partial(call_tool, named), calls.values()))
        texts = {key: outcome.result.text for key, outcome in zip(calls, outcomes, strict=True)}
        results = _result_messages(message.calls, texts, _CUT if is_cut else _REPEAT)
        prompt = replace(prompt, messages=(*prompt.messages, message, *results))
    return ""


def _result_messages(calls: Sequence[ToolCall], texts: dict[tuple[str, str], str], not_run: str) -> list[PromptMessage]:
    """Return a message for every call, since providers refuse a conversation in which a call has no result."""
    return [PromptMessage("tool", texts.pop((call.name, call.arguments), not_run), (call,)) for call in calls]
