"""The web app's types are generated from the description, so the description must fit what is sent."""

import json

import jsonschema
import pytest


@pytest.fixture
def description(api):
    return api.get("/openapi.json").json()


def validate(description, value, schema):
    jsonschema.validate(value, schema | {"components": description["components"]})


def test_every_event_of_an_answer_fits_its_description(api, description, keyword_memory, cast):
    keyword_memory.add({"text": "Let's meet at the harbour."})
    cast(answer="At the harbour [[chunk_1]].")
    events = description["components"]["schemas"]["AnswerStream"]["properties"]
    blocks = api.post("/ask", json={"question": "Where do we meet?"}).text.strip().split("\n\n")
    assert len(blocks) > 3
    for name, data in (block.split("\n") for block in blocks):
        validate(description, json.loads(data.removeprefix("data: ")), events[name.removeprefix("event: ")])


@pytest.mark.parametrize("route", ["/status", "/facts", "/search?q=Lisbon", "/search?q=Lisbon&highlight=true"])
def test_a_result_fits_its_description(api, description, keyword_memory, route):
    keyword_memory.remember("I live in Lisbon.")
    response = description["paths"]["/api" + route.partition("?")[0]]["get"]["responses"]["200"]
    validate(description, api.get(route).json(), response["content"]["application/json"]["schema"])


def test_a_field_with_a_default_is_required_in_a_result_but_not_in_a_request(description):
    schemas = description["components"]["schemas"]
    assert "later" in schemas["SearchHit"]["required"] and schemas["AskBody"]["required"] == ["question"]
