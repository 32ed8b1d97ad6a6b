from devices import assert_agree, rows, settle


def test_marks_reach_other_devices_and_go_with_their_fact(pair):
    laptop, desktop = pair
    [verdict] = laptop.remember("I indent with tabs.", attribute="indentation", value="tabs")
    laptop.share(verdict.fact.id)
    settle(*pair)
    [fact] = desktop.facts()
    assert fact.shared
    desktop.share(fact.id, on=False)
    laptop.pin(verdict.fact.id)
    settle(*pair)
    assert [(fact.pinned, fact.shared) for memory in pair for fact in memory.facts()] == [(True, False)] * 2
    desktop.share(fact.id)  # It is sent after the fact has been erased elsewhere.
    laptop.forget(verdict.fact.id)
    settle(*pair)
    assert_agree(*pair)
    assert rows(laptop, "SELECT * FROM marks") == rows(desktop, "SELECT * FROM marks") == []
