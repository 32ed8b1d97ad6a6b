import copy
import json

import pytest

from stilltrue import StilltrueError
from stilltrue.ids import Id, cited_ids, find_id, parse_id


def test_an_id_is_its_string_and_keeps_its_parts_when_copied():
    copied = copy.deepcopy(Id("chunk", 12))
    assert (json.dumps(copied), copied.kind, copied.number) == ('"chunk_12"', "chunk", 12)


@pytest.mark.parametrize("typed", ["fact_3", "[[fact_3]]", " Fact 3 ", "fact3", "3"])
def test_an_id_is_read_as_people_type_it(typed):
    assert parse_id(typed, "fact") == "fact_3"


def test_an_id_of_another_kind_is_refused_and_a_bare_number_needs_a_kind():
    with pytest.raises(StilltrueError, match="is no fact id"):
        parse_id("chunk_3", "fact")
    assert find_id("3") is None


def test_citations_are_listed_once_each_in_order():
    assert cited_ids("A [[fact_2]], b [[chunk_9]] [[fact_2]] [[a wiki link]]") == ["fact_2", "chunk_9"]
