"""Parse official travel advice from GOV.UK's content API and the US State Department's RSS feed."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from stilltrue.documents import sanitize_text
from stilltrue.errors import UnreadableInputError
from stilltrue.observations import GOV_UK_SOURCE, US_STATE_DEPT_SOURCE
from stilltrue.sources.files import html
from stilltrue.sources.inputs import clean_field
from stilltrue.travel.sources.feeds import FeedItem, FeedReply, FeedStatement, parse_utc_time

ALERT_ATTRIBUTE_PREFIX = "advisory: Alert"
"""Starts the attribute of a source's overall warning level."""
_ALERTS = {
    "avoid_all_travel_to_whole_country": "all travel to the whole country",
    "avoid_all_travel_to_parts": "all travel to parts of the country",
    "avoid_all_but_essential_travel_to_whole_country": "all but essential travel to the whole country",
    "avoid_all_but_essential_travel_to_parts": "all but essential travel to parts of the country",
}
# These parts are the same for every country, or list addresses.
_SKIPPED_SLUGS = ("travel-advice-help-and-support", "getting-help")
_HEADING = re.compile(r"<h([23])\b[^>]{0,500}>(.{0,1000}?)</h\1>", re.IGNORECASE | re.DOTALL)
_LEVEL = re.compile(r"(.+?)(?: Travel Advisory)? [-–] (Level [1-4]\b.*)", re.IGNORECASE)


def entry_rule_attribute(passport: str) -> str:
    return f"entry rule ({passport} passport)"


def gov_uk_country_name(item: Any) -> str:
    try:
        return str(item["details"]["country"]["name"])
    except (KeyError, TypeError):
        raise UnreadableInputError("It is not GOV.UK's travel advice for a country.") from None


def parse_gov_uk(item: Any, country: str) -> FeedReply:
    gov_uk_country_name(item)
    details, page = item["details"], f"https://www.gov.uk/{str(item.get('base_path', '')).strip('/')}"
    items: dict[str, FeedItem] = {}
    for part in (part for part in _as_list(details.get("parts")) if isinstance(part, dict)):
        slug, title = str(part.get("slug", "")).strip().lower(), clean_field(str(part.get("title"))) or "Advice"
        if slug in _SKIPPED_SLUGS:
            continue
        is_entry = slug == "entry-requirements"
        for heading, text in _sections(str(part.get("body") or "")):
            name = heading or title
            attribute = f"{entry_rule_attribute('British')}: {name}" if is_entry else f"advisory: {name}"
            if attribute.casefold() in items:
                attribute += f" ({title}, {sum(key.startswith(attribute.casefold()) for key in items) + 1})"
            items[attribute.casefold()] = _item(country, attribute, name, text, f"{page}/{slug}", is_entry)
    if not items:
        raise UnreadableInputError("It has no advice in it.")
    alerts = [_ALERTS.get(str(alert), str(alert).replace("_", " ")) for alert in _as_list(details.get("alert_status"))]
    if alerts:
        text = f"The FCDO advises against {' and against '.join(alerts)}."
        items[ALERT_ATTRIBUTE_PREFIX] = _item(country, f"{ALERT_ATTRIBUTE_PREFIX} status", "Alert status", text, page)
    published = parse_utc_time(item.get("public_updated_at")) or parse_utc_time(details.get("reviewed_at"))
    updated = parse_utc_time(item.get("updated_at")) or published
    return FeedReply(GOV_UK_SOURCE, list(items.values()), updated, published)


def parse_us_state_dept_feed(data: bytes, country: str, is_country_name: Callable[[str], bool]) -> FeedReply:
    """Find the country by the name in an item's title, since the feed's country tags follow no one standard."""
    from lxml import etree

    try:
        feed = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except (etree.XMLSyntaxError, ValueError):
        raise UnreadableInputError("It is not the State Department's feed, or it is cut short.") from None
    if feed.tag != "rss":
        raise UnreadableInputError("It is a page, and not the State Department's feed.")
    for entry in feed.iterfind("channel/item"):
        title = _LEVEL.fullmatch(clean_field(entry.findtext("title")) or "")
        if title and is_country_name(title[1]):
            link = clean_field(entry.findtext("link")) or ""
            url = link if link.startswith(("https://", "http://")) else None
            items = [_item(country, f"{ALERT_ATTRIBUTE_PREFIX} level", "Alert level", title[2], url)]
            if text := _text(entry.findtext("description") or ""):
                items.append(_item(country, "advisory: Travel Advisory", "Travel Advisory", text, url))
            published = parse_utc_time(entry.findtext("pubDate"))
            updated = parse_utc_time(feed.findtext("channel/pubDate")) or published
            return FeedReply(US_STATE_DEPT_SOURCE, items, updated, published)
    raise UnreadableInputError(f"It has no State Department advisory for {country}.")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _sections(body: str) -> Iterator[tuple[str | None, str]]:
    parts = _HEADING.split(body)
    headings = [None, *(clean_field(_text(markup)) for markup in parts[2::3])]
    for heading, part in zip(headings, parts[::3], strict=True):
        if text := _text(part):
            yield heading and heading[:120], text


def _text(markup: str) -> str:
    return sanitize_text(html.visible_text(html.parse_html(f"<div>{markup}</div>"))).strip()


def _item(country: str, attribute: str, name: str, text: str, url: str | None, is_entry: bool = False) -> FeedItem:
    if is_entry:
        name += " (for a British passport)"
    statement = FeedStatement(attribute, text, "visa" if is_entry else "advisory", f"{country}, {name}: {text}")
    return FeedItem(attribute.casefold(), country, f"{country} travel advice: {name}", text, url, [statement])
