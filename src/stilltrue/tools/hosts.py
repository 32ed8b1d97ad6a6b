"""Decides which hosts a fetch may reach. These functions are pure and send nothing."""

import re
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from stilltrue.tools.contract import BlockedError

_NAT64 = ip_network("64:ff9b::/96")
# Where clouds hand out their machines' credentials, apart from the link-local range.
_METADATA = {ip_address("100.100.100.200"), ip_address("fd00:ec2::254")}


def validate_url(url: str) -> str:
    """Return the URL as it would be sent, so that what is checked and shown is what is fetched."""
    import httpx2

    try:
        read = httpx2.URL(url.strip())
        host = read.raw_host.decode()
    except (httpx2.InvalidURL, ValueError):
        raise BlockedError("That is not an address. Give a whole one, starting with https://.") from None
    is_valid_site = re.fullmatch(r"[\w.:-]+", host) and 0 < (read.port or 1) < 65536
    if read.scheme not in ("http", "https") or not is_valid_site or read.userinfo:
        raise BlockedError("Only http and https addresses are fetched, with no name or password in them.")
    return str(read.copy_with(fragment=None))


def host_and_port(url: str) -> str:
    """Return the host, with its port unless that is the default."""
    import httpx2

    read = httpx2.URL(url)
    host = read.raw_host.decode().rstrip(".")
    return (f"[{host}]" if ":" in host else host) + (f":{read.port}" if read.port else "")


def normalize_pattern(written: str) -> str:
    """Reduce a host as people type it, or a whole URL, to a host pattern."""
    return written.rpartition("://")[2].partition("/")[0].lower().rstrip(".")


def matches_pattern(pattern: str, url: str, *, is_allowing: bool) -> bool:
    """Match a host pattern. One with no port covers every port. A wildcard never allows this machine or its network."""
    site = host_and_port(url)
    host = site if site.endswith("]") else site.rpartition(":")[0] or site
    if pattern in (site, host):
        return True
    if not is_allowing:
        return host.endswith(f".{pattern}") or fnmatchcase(host, pattern) or fnmatchcase(site, pattern)
    is_public_name = _parse_ip_literal(host) is None and "." in host and not host.endswith(".localhost")
    return is_public_name and fnmatchcase(site, pattern)


def check_address(host: str, address: str) -> None:
    """Raise unless a host name resolves to the public internet. Only a literal address or localhost may be private."""
    found = _unwrap_embedded_ipv4(ip_address(address.partition("%")[0]))
    if found.is_link_local or found.is_multicast or found.is_unspecified or found in _METADATA:
        raise BlockedError(f"{host} leads to {found}, which is never fetched.")
    if not (found.is_global or _parse_ip_literal(host) == found or (host == "localhost" and found.is_loopback)):
        raise BlockedError(f"{host} leads to the private address {found}, so it is not fetched.")


def _parse_ip_literal(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return _unwrap_embedded_ipv4(ip_address(host.strip("[]")))
    except ValueError:
        return None


def _unwrap_embedded_ipv4(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address):
        inner = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        return address.ipv4_mapped or address.sixtofour or inner or address
    return address
