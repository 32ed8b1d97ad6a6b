"""Runs one model on one goal, in the same tool loop that answers use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stilltrue.agent.authorizer import Authorizer
from stilltrue.agent.tool_registry import ToolRegistry
from stilltrue.documents import sanitize_text
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError, ModelReply, Prompt, PromptMessage
from stilltrue.tools import loop
from stilltrue.tools.contract import Tool

# A whole file must fit in one reply.
_TOKENS, _LOCAL_TOKENS = 8000, 2000
_PATIENCE = 2
_DROPPED = "(Dropped to save room. Call it again if you need it.)"


class AgentWorker:
    def __init__(
        self, budget: CallBudget, registry: ToolRegistry, authorizer: Authorizer, background: Mapping[str, object]
    ) -> None:
        self.budget, self.registry, self.background, self._authorizer = budget, registry, background, authorizer

    def run(
        self,
        data: Mapping[str, object],
        part: str | None = None,
        role: str = "",
        names: Collection[str] | None = None,
        more: Sequence[Tool[Any]] = (),
    ) -> str:
        """Return the model's final text. Raises `ModelError` if it ends on tool calls that could not be run."""
        tools = self.registry.tools(part, partial(self._authorizer.authorize_redirect, part))
        tools = [*(tool for tool in tools if names is None or tool.name in names), *more]
        system = "\n".join(filter(None, [role, prompts.load_instructions(__package__, "prompts/act")]))
        tokens = _LOCAL_TOKENS if self.budget.model.is_local else _TOKENS
        prompt, last = prompts.build_prompt(system, {**self.background, **data}, tokens), list[ModelReply]()
        kept: int | None = None

        def think(prompt: Prompt) -> ModelReply:
            """Call the model. If the prompt is too long, keep half as many tool results from then on."""
            nonlocal kept
            while True:
                try:
                    last[:] = [self.budget.call("act", _drop_old_results(prompt, kept) if kept else prompt)]
                    return last[0]
                except ModelError as error:
                    results = sum(message.role == "tool" for message in prompt.messages)
                    kept = min(results, kept or results) // 2
                    if error.fault != "too long" or not kept:
                        raise

        call_tool = partial(self._authorizer.call_tool, part)
        text = loop.run(think, prompt, tools, lambda *_: True, call_tool, patience=_PATIENCE)
        if last[0].message.calls:
            raise ModelError("refused", "The model kept making calls that could not be run.")
        return sanitize_text(text).strip()


def _drop_old_results(prompt: Prompt, kept: int) -> Prompt:
    """Replace all but the last `kept` tool results with a placeholder."""
    messages = list(prompt.messages)
    for at in [at for at, message in enumerate(messages) if message.role == "tool"][:-kept]:
        messages[at] = PromptMessage("tool", _DROPPED, messages[at].calls)
    return replace(prompt, messages=tuple(messages))
