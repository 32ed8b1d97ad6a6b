"""A feature's `Eraser` needs nothing but to be listed in memory.py."""

import stilltrue.memory as wiring
from stilltrue.forget.eraser import ErasedRows, Eraser


def test_a_new_kind_of_row_is_previewed_counted_and_can_be_kept(keyword_memory, monkeypatch):
    recipes = {1: "lentil soup", 2: "lentil curry", 3: "bread"}

    class RecipeEraser(Eraser):
        def find_rows(self, tx, conditions):
            return {"recipe": {number for number, name in recipes.items() if conditions.text_matcher(name)}}

        def erase(self, tx, selection, observations, feeds):
            return ErasedRows({"recipes": len(selection.feature_rows["recipe"])})

    monkeypatch.setattr(wiring, "_erasers", lambda: [RecipeEraser()])
    preview = keyword_memory.forget(matching="lentil", dry_run=True)
    assert ([item.id for item in preview.items], preview.summary) == (["recipe_1", "recipe_2"], "2 recipes")
    assert keyword_memory.forget(matching="lentil", keep="recipe_2").summary == "1 recipe"
