import pytest


@pytest.mark.parametrize(
    ("first", "unit"),
    [
        ("2026-03-08T10:30", "hour"),
        ("2026-01-20", "day"),
        ("2025-01-20", "week"),
        ("2020-01-20", "month"),
        ("1990-05-05", "year"),
    ],
)
def test_the_bars_run_without_a_gap_from_the_first_chunk_until_now(keyword_memory, first, unit):
    times = [first, "2026-03-09T11:00", "2026-03-09T11:05", "2027-05-01", "1604-01-01"]
    keyword_memory.add([{"text": f"At {time}.", "time": time} for time in times])
    activity = keyword_memory.activity()
    bars = activity.bars
    assert (activity.unit, bars[0].count, bars[-1].count + bars[-2].count) == (unit, 1, 2) and len(bars) <= 120
    assert [bar.end for bar in bars[:-1]] == [bar.start for bar in bars[1:]]


def test_filters_narrow_the_bars_and_not_the_names(keyword_memory):
    keyword_memory.add([{"text": app, "time": "2026-02-03", "app": app} for app in ("Signal", "Slack")])
    activity = keyword_memory.activity("2026-02-01", "2026-02-28", "Slack")
    assert [bar.count for bar in activity.bars] == [0, 0, 1] + [0] * 25 and activity.apps == {"Signal": 1, "Slack": 1}


@pytest.mark.parametrize(
    ("typed", "found"),
    [("harb*", ["harbour"]), ("runni*", ["running"]), ("car*", ["car"]), ("ha*", []), ("harb", []), ("priv*", [])],
)
def test_a_last_word_with_a_star_is_finished_from_what_the_caller_may_see(keyword_memory, home, typed, found):
    with type(keyword_memory)(home, scope="shop") as shop:
        shop.add([{"text": word} for word in ("harbour", "running", "car", "carpet")])
        keyword_memory.add({"text": "private"})
        assert [hit.text for hit in shop.search(typed).hits] == found
