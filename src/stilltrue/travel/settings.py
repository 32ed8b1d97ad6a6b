"""The settings of trips and their map."""

from stilltrue.settings import ADDRESS_FORMAT, Setting, ValueFormat

_TILES = ValueFormat(
    r"none|osm|https?://(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})[^\s/@?#]+/[^\s?#]*",
    "`none`, `osm`, or an address such as https://tiles.example/{z}/{x}/{y}.png, with no key or password in it",
)

TRAVEL_SETTINGS = {
    "trip.refresh_places": Setting(
        "needed",
        "Whether a trip's places are fetched when a plan has `needed` it, or `weekly` too.",
        ("needed", "weekly"),
    ),
    "trip.nominatim_url": Setting(
        "https://nominatim.openstreetmap.org", "Who finds destinations.", form=ADDRESS_FORMAT
    ),
    "trip.overpass_url": Setting("https://overpass-api.de/api/interpreter", "Who gives places.", form=ADDRESS_FORMAT),
    "trip.gov_uk_url": Setting(
        "https://www.gov.uk/api/content", "The advice for British passports.", form=ADDRESS_FORMAT
    ),
    "trip.state_url": Setting(
        "https://travel.state.gov/_res/rss/TAsTWs.xml", "The advice for US passports.", form=ADDRESS_FORMAT
    ),
    "map.tiles": Setting("none", "Who draws the map's streets: `none`, `osm`, or an address.", form=_TILES),
}
