"""Pure functions. No address here is ever contacted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import StilltrueError
from stilltrue.agent.run_task import parse_permission_rules
from stilltrue.tools import hosts
from stilltrue.tools.permissions import chat_grant_rule, evaluate_rules

EFFECTS = {"read_file": "read", "edit_file": "write", "shell": "shell", "fetch": "network"}


def ruling(tool, subject, allow=(), deny=(), ask=(), grants=()):
    return evaluate_rules(parse_permission_rules(allow, deny, ask), grants, tool, EFFECTS[tool], subject)


@pytest.mark.parametrize(
    ("tool", "subject", "rules", "expected"),
    [
        ("shell", "git log -3", {"allow": "shell:git *"}, "allow"),
        *(
            ("shell", f"git log{join}rm x", {"allow": "shell:git *"}, "ask")
            for join in ("; ", " && ", "|", "\n", " `", " $(", " >")
        ),
        ("shell", "ls && sudo /bin/'rm' -r x", {"allow": "shell", "deny": "shell:rm"}, "deny"),
        ("shell", "pytest", {"allow": "shell:pytest *"}, "allow"),
        ("edit_file", "a.md", {"allow": "write_file:**/*.md"}, "allow"),
        ("read_file", "a", {"deny": "read_file:."}, "deny"),
        ("shell", "format x", {"allow": "shell", "deny": "shell:rm"}, "allow"),
        ("read_file", "a/b/.ENV", {"deny": "read_file:.env"}, "deny"),
        ("read_file", "keys/a/b", {"ask": "read_file:keys/"}, "ask"),
        ("edit_file", "notes/a/b.md", {"allow": "write_file:notes"}, "allow"),
        ("edit_file", "src/notes/b.md", {"allow": "write_file:notes"}, "ask"),
        ("edit_file", "a", {"allow": "edit_file", "deny": "Write-File"}, "deny"),
        ("fetch", "https://example.org/a", {"allow": "fetch:https://Example.org/"}, "allow"),
        ("fetch", "https://a.example.org/", {"allow": "fetch:*.example.org"}, "allow"),
        ("fetch", "https://example.org.evil.example/", {"allow": "fetch:example.org"}, "ask"),
        ("fetch", "https://evil.example/.example.org", {"allow": "fetch:*.example.org"}, "ask"),
        ("fetch", "https://a.example.org.:8/", {"allow": "fetch:*", "deny": "fetch:example.org"}, "deny"),
        *(
            ("fetch", f"http://{host}/", {"allow": "fetch:*"}, "ask")
            for host in ("10.0.0.1", "[::1]", "localhost", "2130706433")
        ),
    ],
)
def test_rules(tool, subject, rules, expected):
    assert ruling(tool, subject, **rules) == expected


@given(st.text("ab*?[]; ", min_size=1, max_size=6), st.text("ab*?[]; ", min_size=1, max_size=6))
def test_a_granted_command_allows_no_other_and_deny_beats_it(command, other):
    grants = [chat_grant_rule("shell", command)[0]]
    assert (
        ruling("shell", command, grants=grants) == "allow"
        and ruling("shell", command, deny="*", grants=grants) == "deny"
    )
    assert other.strip() == command.strip() or ruling("shell", other, grants=grants) == "ask"


@pytest.mark.parametrize(
    "url",
    ["file:///a", "ftp://a.example/", "https://good.example@evil.example/", "a.example", "http://[", "http://a:99999/"],
)
def test_what_is_no_plain_web_address_is_refused(url):
    with pytest.raises(StilltrueError):
        hosts.validate_url(url)


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.1.2.3", "100.64.0.1", "::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"]
)
def test_a_name_may_not_lead_to_a_private_address(address):
    hosts.check_address(address, address)
    with pytest.raises(StilltrueError, match="private"):
        hosts.check_address("made-up.example", address)


@pytest.mark.parametrize(
    "address", ["169.254.169.254", "::ffff:169.254.169.254", "fd00:ec2::254", "fe80::1", "0.0.0.0"]
)
def test_some_addresses_are_refused_even_by_name(address):
    with pytest.raises(StilltrueError, match="never"):
        hosts.check_address(address, address)


@pytest.mark.parametrize(
    "rule", ["read_file:.env,secret", "*:.env", "read_file:/a/.env", "fetch:a.example/docs", "shell:"]
)
def test_a_rule_that_would_not_do_what_it_seems_to_is_refused(rule):
    with pytest.raises(StilltrueError, match="pattern"):
        parse_permission_rules(rule)
