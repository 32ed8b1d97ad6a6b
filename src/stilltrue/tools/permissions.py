"""Decides whether a tool call is allowed, denied or needs approval. Only the user's rules count, never tool output."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from stilltrue.errors import UsageError
from stilltrue.results.tasks import PermissionLevel, PermissionRule, ToolEffect
from stilltrue.sources.folders import may_contain_keys
from stilltrue.tools import hosts

# A rule for a key also covers the tools listed with it, so that they cannot be used to get round it.
_COVERS = {"read_file": ("list_files", "search_files"), "write_file": ("edit_file",)}
_OF_FILES = ("read_file", "list_files", "search_files", "write_file", "edit_file")
_JOINS = re.compile(r"[;&|<>`$(){}\n\r\\]")
MAX_RULES, _LONGEST_PATTERN = 200, 1000


def parse_rules(ruling: PermissionLevel, written: str | Iterable[str], tools: Collection[str]) -> list[PermissionRule]:
    """Parse rules written as `TOOL` or `TOOL:PATTERN`. Several tools may be joined by commas."""
    rules = []
    for entry in [written] if isinstance(written, str) else written:
        names, has_pattern, pattern = str(entry).strip().partition(":")
        for name in (name.strip().lower().replace("-", "_") for name in names.split(",")):
            if name not in (*tools, "*"):
                listed = ", ".join(tools)
                raise UsageError(f"There is no tool {name[:60]!r}. Write TOOL or TOOL:PATTERN, with one of: {listed}.")
            rule = _with_pattern(ruling, name, pattern.strip()) if has_pattern else PermissionRule(ruling, name, None)
            rules.append(rule)
    if len(rules) > MAX_RULES:
        raise UsageError(f"Give {MAX_RULES} rules at most.")
    return rules


def _with_pattern(ruling: PermissionLevel, tool: str, pattern: str) -> PermissionRule:
    """Build a rule with a pattern, refusing a pattern that would not do what it seems to."""
    if tool == "*" or not 0 < len(pattern) <= _LONGEST_PATTERN:
        raise UsageError("A pattern needs one tool before its colon, and some text after it.")
    if tool == "fetch":
        if "," in pattern or pattern.rpartition("://")[2].partition("/")[2]:
            raise UsageError("A pattern for fetch is one whole host, such as fetch:example.org.")
        return PermissionRule(ruling, tool, hosts.normalize_pattern(pattern))
    if tool not in _OF_FILES:
        return PermissionRule(ruling, tool, pattern)
    if re.search(r"^(?:/|~/)|(?:^|/)\.\.(?:/|$)|,", pattern):
        raise UsageError(f"A pattern for {tool} is one path from the workspace, such as {tool}:notes/*.md.")
    # What may not be listed or searched may not be read either.
    named = "read_file" if ruling != "allow" and tool in _COVERS["read_file"] else tool
    path = PurePosixPath(pattern).as_posix()
    return PermissionRule(ruling, named, None if path == "." else path)


def is_path_restriction(rule: PermissionRule) -> bool:
    return rule.ruling != "allow" and rule.tool in _OF_FILES and rule.pattern is not None


def evaluate_rules(
    rules: Sequence[PermissionRule], grants: Sequence[PermissionRule], tool: str, effect: ToolEffect, subject: str
) -> PermissionLevel:
    """Return the ruling. Deny rules win, then the user's grants, then ask rules, then allow rules."""

    def any_of(candidates: Iterable[PermissionRule], ruling: PermissionLevel) -> bool:
        return any(rule.ruling == ruling and rule_matches(rule, tool, subject) for rule in candidates)

    if any_of(rules, "deny") or (effect == "write" and PermissionRule("deny", "write_file", None) in rules):
        return "deny"
    if chat_grant_rule(tool, subject)[0] in grants:
        return "allow"
    if any_of(rules, "ask"):
        return "ask"
    return "allow" if any_of(rules, "allow") or effect == "read" else "ask"


def allows_key_file(rule: PermissionRule, name: str) -> bool:
    """Return whether a rule allows a file of keys by name, as `.env` and `*.pem` do but `*` and a folder do not."""
    if rule.ruling != "allow" or rule.tool not in ("read_file", "search_files") or rule.pattern is None:
        return False
    is_specific = any(may_contain_keys(PurePosixPath(path)) for path in (rule.pattern.rstrip("*"), rule.pattern))
    return rule.pattern == name or (is_specific and rule_matches(rule, rule.tool, name))


def chat_grant_rule(tool: str, subject: str) -> tuple[PermissionRule, str]:
    """Return the rule that approving a call "for this chat" adds, and its description."""
    if tool == "shell":
        return PermissionRule("allow", tool, subject), "this same command"
    if tool == "fetch":
        site = hosts.host_and_port(subject)
        return PermissionRule("allow", tool, site), f"any page of {site}"
    if tool in ("write_file", "edit_file"):
        return PermissionRule("allow", "write_file", None), "writing any file in the workspace"
    if tool in _OF_FILES:
        return PermissionRule("allow", tool, subject), f"reading {subject}"
    return PermissionRule("allow", tool, None), f"any use of {tool}"


def rule_matches(rule: PermissionRule, tool: str, subject: str) -> bool:
    if rule.tool not in ("*", tool) and tool not in _COVERS.get(rule.tool, ()):
        return False
    pattern, is_allowing = rule.pattern, rule.ruling == "allow"
    if tool == "fetch" and is_allowing:  # The allowlist is made of patterns, so the bare tool adds no host to it.
        return pattern is not None and rule.tool == tool and hosts.matches_pattern(pattern, subject, is_allowing=True)
    if pattern is None:
        return True
    if tool == "fetch":
        return hosts.matches_pattern(pattern, subject, is_allowing=False)
    if tool == "shell":
        return _allows_command(pattern, subject) if is_allowing else _is_in_command(pattern, subject)
    if tool not in _OF_FILES:
        return fnmatchcase(subject.casefold(), pattern.casefold())
    # A folder covers everything in it. A restriction also matches at any depth, and ignores case as some disks do.
    parts, patterns = PurePosixPath(subject).parts, (pattern, pattern.replace("**/", ""))
    starts = range(1 if is_allowing else len(parts))
    runs = ("/".join(parts[start:end]) for start in starts for end in range(start + 1, len(parts) + 1))
    case = str if is_allowing else str.casefold
    return any(fnmatchcase(case(run), case(entry)) for run in runs for entry in patterns)


def _allows_command(pattern: str, command: str) -> bool:
    """Match an allow pattern. "git *" does not allow a compound command such as "git log; rm -r ."."""
    is_plain = pattern == "*" or not _JOINS.search(command)
    return command == pattern or (is_plain and any(fnmatchcase(command.strip() + end, pattern) for end in ("", " ")))


def _is_in_command(pattern: str, command: str) -> bool:
    """Match a pattern from any word of a command, so that "rm *" finds "ls && sudo /bin/rm x"."""
    commands = [re.sub(r"['\"]", "", part).split() for part in _JOINS.split(command)]
    starts = ((words, at) for words in commands for at in range(len(words)))
    tails = (" ".join([words[at].rpartition("/")[2], *words[at + 1 : at + 50]]) for words, at in starts)
    is_inside = any(fnmatchcase(tail, pattern) or fnmatchcase(tail, f"{pattern} *") for tail in tails)
    return is_inside or fnmatchcase(command, pattern)
