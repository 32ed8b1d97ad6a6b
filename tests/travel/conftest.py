import pytest
from cities import CENTRE, village
from servers.travel import Travel, gov_uk, town

from stilltrue import Memory
from stilltrue.clock import Clock

ENTRY = "<h2>Visa requirements</h2><p>You can visit for 90 days. No visa is needed.</p><h2>Customs</h2><p>Declare.</p>"


@pytest.fixture
def clock():
    return Clock("2026-03-09T12:00")


@pytest.fixture
def services():
    with Travel() as running:
        running.towns["mura"], running.elements = [town("Mura", *CENTRE)], village()
        running.advice["japan"] = gov_uk("Japan", {"entry-requirements": ENTRY, "safety": "<p>Crime is rare.</p>"})
        yield running


@pytest.fixture
def traveller(home, clock, services):
    with Memory(home, now=clock) as memory:
        memory.config.set("embedder.model", "none")
        services.serve(memory)
        yield memory


@pytest.fixture
def later(clock, services):
    def later(day):
        clock.set_time(f"{day}T12:00")
        services.timestamp = f"{day}T11:00:00Z"

    return later


@pytest.fixture
def tag(services):
    def tag(name, **tags):
        [element] = [one for one in services.elements if name in one["tags"].values()]
        element["tags"] = {key: value for key, value in (element["tags"] | tags).items() if value}

    return tag


@pytest.fixture
def trip(traveller):
    """Two days, from a Tuesday."""
    traveller.trips.add("Mura")
    return traveller.trips.plan("Mura", "2026-04-14", 2)
