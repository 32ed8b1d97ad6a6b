"""A small parser for grammars written as patterns.

A pattern is a row of items. `a|b` is one of those words, and a final `?` makes it optional. A name in
capitals is another symbol, whose value is passed to the rule's action. An action refuses by returning `None`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from stilltrue.text.periods.spans import UserCalendar

RuleAction = Callable[..., Any]
PatternItem = tuple[str | frozenset[str], bool]
GrammarRule = tuple[list[PatternItem], RuleAction]


class Grammar:
    def __init__(self) -> None:
        self.rules: dict[str, list[GrammarRule]] = defaultdict(list)
        self.terminals: dict[str, Callable[[str], Any]] = {}
        self.vocabulary: set[str] = set()
        self._rules_by_first_word: dict[tuple[str, str], list[GrammarRule]] = {}

    def add_terminal(self, symbol: str, values: Mapping[str, Any]) -> None:
        self.terminals[symbol] = values.get
        self.vocabulary.update(values)

    def add_rule(self, symbol: str, action: RuleAction, *patterns: str) -> None:
        """Add a rule for each pattern. The action receives the calendar, then the values of the pattern's symbols."""
        for pattern in patterns:
            items: list[PatternItem] = []
            for item in pattern.split():
                name = item.removesuffix("?")
                items.append((name if name.isupper() else frozenset(name.split("|")), name != item))
                self.vocabulary.update(() if name.isupper() else name.split("|"))
            self.rules[symbol].append((items, action))

    def rules_starting_with(self, symbol: str, word: str) -> list[GrammarRule]:
        """Return the symbol's rules that could start with this word. Most words rule out nearly all."""
        if word not in self.vocabulary:
            return self._filter_rules(symbol, word)
        if (symbol, word) not in self._rules_by_first_word:
            self._rules_by_first_word[symbol, word] = self._filter_rules(symbol, word)
        return self._rules_by_first_word[symbol, word]

    def _filter_rules(self, symbol: str, word: str) -> list[GrammarRule]:
        return [rule for rule in self.rules[symbol] if self._could_start(rule[0], word)]

    def _could_start(self, items: list[PatternItem], word: str) -> bool:
        for item, optional in items:
            if not isinstance(item, str):
                fits = word in item
            elif item in self.terminals:
                fits = self.terminals[item](word) is not None
            else:
                fits = not word.isalpha() or bool(self.rules_starting_with(item, word))
            if fits or not optional:
                return fits
        return True

    def rule(self, symbol: str, *patterns: str) -> Callable[[RuleAction], RuleAction]:
        def register(action: RuleAction) -> RuleAction:
            self.add_rule(symbol, action, *patterns)
            return action

        return register


class GrammarParser:
    def __init__(self, grammar: Grammar, words: list[str], calendar: UserCalendar) -> None:
        self._grammar, self._words, self._calendar = grammar, words, calendar
        self._memo: dict[tuple[str, int], dict[int, Any]] = {}

    def parse_at(self, symbol: str, index: int) -> dict[int, Any]:
        """Map each index where the symbol could end to its value. If two rules end at one index, the first wins."""
        if index >= len(self._words):
            return {}
        if terminal := self._grammar.terminals.get(symbol):
            value = terminal(self._words[index])
            return {} if value is None else {index + 1: value}
        if (symbol, index) not in self._memo:
            found = self._memo[symbol, index] = {}
            for items, action in self._grammar.rules_starting_with(symbol, self._words[index]):
                for end, values in self._match(items, 0, index, ()):
                    if end not in found and (value := self._run_action(action, values)) is not None:
                        found[end] = value
        return self._memo[symbol, index]

    def _run_action(self, action: RuleAction, values: tuple[Any, ...]) -> Any:
        try:
            return action(self._calendar, *values)
        except (ValueError, OverflowError):  # 31 June, or a million years ago, is no date.
            return None

    def _match(
        self, items: list[PatternItem], step: int, index: int, values: tuple[Any, ...]
    ) -> Iterator[tuple[int, tuple[Any, ...]]]:
        if step == len(items):
            yield index, values
            return
        item, optional = items[step]
        if isinstance(item, str):
            for end, value in self.parse_at(item, index).items():
                yield from self._match(items, step + 1, end, (*values, value))
        elif index < len(self._words) and self._words[index] in item:
            yield from self._match(items, step + 1, index + 1, values)
        if optional:
            yield from self._match(items, step + 1, index, (*values, None) if isinstance(item, str) else values)
