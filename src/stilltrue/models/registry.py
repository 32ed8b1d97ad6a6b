"""Create and cache the provider that the settings name, and start call budgets for its model."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from stilltrue.messages import user_message
from stilltrue.models.budget import ActiveModel, CallBudget
from stilltrue.models.chat import ModelError, ModelProvider
from stilltrue.models.providers import catalog
from stilltrue.net import NetworkClient
from stilltrue.results.answers import ModelCallEvent
from stilltrue.settings import Settings

# The default time limits: with a hosted model, and with a local model.
_USUAL_SECONDS = {"answer": (30, 300), "agent": (900, 3600)}


class ModelRegistry:
    def __init__(self, home: Path, settings: Settings, network: NetworkClient) -> None:
        self.home, self.network, self._settings = home, network, settings
        self._providers: dict[tuple[str, str], ModelProvider] = {}
        self._retired: list[ModelProvider] = []
        self._model: ActiveModel | None = None
        self._lock = threading.Lock()

    def active_model(self) -> ActiveModel | None:
        """Return the configured model, or `None` if no provider is chosen. Makes no request."""
        choice = catalog.configured_model(self._settings)
        if choice is None:
            return None
        with self._lock:
            if not (self._model and self._model.choice == choice):
                key = choice.provider, choice.base_url
                if key not in self._providers:
                    self._providers[key] = self._connect(*key)
                is_local = catalog.PROVIDER_SPECS[choice.provider].is_local
                self._model = ActiveModel(choice, self._providers[key], is_local)
            return self._model

    def new_budget(
        self, report: Callable[[ModelCallEvent], None], of: Literal["answer", "agent"] = "answer"
    ) -> CallBudget | None:
        """Start the budget for one answer or task. Its clock starts now."""
        if (model := self.active_model()) is None:
            return None
        if not model.choice.name:
            raise ModelError("setup", user_message("model_not_named"))
        settings = self._settings.list()
        seconds = settings[f"{of}.max_seconds"].replace("auto", str(_USUAL_SECONDS[of][model.is_local]))
        budget, choice = CallBudget(model, int(settings[f"{of}.max_calls"]), float(seconds), report, of), model.choice
        if catalog.may_be_sent_secrets(self._settings, choice.provider, choice.base_url, choice.name, choice.fast_name):
            budget.masker = None
        return budget

    def reconnect(self) -> None:
        """Make the next call read the provider's key again. Running calls keep their connection until `close`."""
        with self._lock:
            hosted = [key for key in self._providers if catalog.PROVIDER_SPECS[key[0]].key_variable]
            self._retired += map(self._providers.pop, hosted)
            self._model = None

    def close(self) -> None:
        while self._providers:
            self._providers.popitem()[1].close()
        while self._retired:
            self._retired.pop().close()

    def _connect(self, provider: str, base_url: str) -> ModelProvider:
        if provider == "llama":
            from stilltrue.models.llama.provider import LlamaProvider

            return LlamaProvider(self.home, self._settings)
        from stilltrue.models.providers import connection

        return connection.connect(provider, base_url, self.network)
