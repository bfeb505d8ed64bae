import json

import pytest

from rwx import DocumentError
from rwx.openapi import parse, targets, writing
from rwx.openapi.overlays import Overlay, apply_overlays

SOURCE = b"""
a: &shared {text: old, list: [1, 2, 3], x-note: 1, 200: ok}
b: *shared
link: {$ref: '#/a'}
"""
SHARED = {"text": "old", "list": [1, 2, 3], "x-note": 1, "200": "ok"}


def overlay(*actions, name="fix.json"):
    return Overlay(name, json.dumps({"overlay": "1.1.0", "actions": actions}))


@pytest.mark.parametrize(
    ("action", "changed"),
    [
        ({"target": "$.a", "update": {"text": "new", "list": [4]}}, {"text": "new", "list": [1, 2, 3, 4]}),
        ({"target": "$", "update": {"a": {"text": ["new"]}}}, {"text": ["new"]}),
        ({"target": "$.a.list", "update": {"n": 4}}, {"list": [1, 2, 3, {"n": 4}]}),
        ({"target": "$.a['list','list']", "update": [4, 5]}, {"list": [1, 2, 3, 4, 5]}),
        ({"target": "$.a.x-note", "update": None}, {"x-note": None}),
        ({"target": "$.a[200]", "update": "fine"}, {"200": "fine"}),
        ({"target": "$.a.list[?@ != 2]", "remove": True}, {"list": [2]}),
        ({"target": "$.a.list[2,0,0]", "remove": True, "update": 9}, {"list": [2]}),
        ({"target": "$.a.text", "remove": False, "update": "new"}, {"text": "new"}),
        ({"target": "$.a.list", "copy": "$.a.list"}, {"list": [1, 2, 3, 1, 2, 3]}),
    ],
)
def test_an_action_changes_its_target_and_nothing_else(action, changed):
    raw = parse(SOURCE)
    result, warnings = apply_overlays(raw, [overlay(action)])
    assert (result["a"], result["b"], warnings) == (SHARED | changed, SHARED, [])
    assert raw == parse(SOURCE)


def test_actions_and_overlays_apply_in_order_and_share_nothing():
    first = overlay({"target": "$['a','b']", "update": {"new": {"n": 1}}})
    second = overlay({"target": "$.a.new", "update": {"n": 2}}, {"target": "$..text", "remove": True})
    result, _ = apply_overlays(parse(SOURCE), [first, second])
    assert (result["a"]["new"], result["b"]["new"], "text" in result["b"]) == ({"n": 2}, {"n": 1}, False)


@pytest.mark.parametrize(
    ("action", "warning"),
    [
        ({"target": "$.c", "remove": True}, "matches nothing: $.c"),
        ({"target": "$.a", "copy": "$.c"}, "copies nothing"),
        ({"target": "$.link", "update": {"text": "new"}}, "writes beside the $ref #/a"),
    ],
)
def test_an_action_without_effect_is_told(action, warning):
    _, (told,) = apply_overlays(parse(SOURCE), [overlay({"target": "$.b", "remove": True}, action)])
    assert told.startswith(f"Action 2 of the overlay fix.json {warning}")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (Overlay("fix.json", "openapi: 3.0.0"), "not an overlay"),
        (Overlay("fix.json", "overlay: 2.0.0\nactions: []"), "1.0.0 or 1.1.0"),
        (Overlay("fix.json", "overlay: 1.0.0"), "no list of actions"),
        (Overlay("fix.json", ""), "It is empty"),
        (Overlay("fix.json", "a: 1\n\tb: 2"), "line 2"),
        (overlay("$.a"), "has no target"),
        (overlay({"target": "$.a"}), "needs update, copy or remove"),
        (overlay({"target": "$.a", "updates": {}}), "'updates'"),
        (overlay({"target": "$.a", "remove": ["text"]}), "true or false"),
        (overlay({"target": "a", "remove": True}), "starts with $"),
        (overlay({"target": "$.paths./pets", "remove": True}), "in brackets"),
        (overlay({"target": "$", "remove": True}), "cannot remove"),
        (overlay({"target": "$.a", "update": "text"}), "must give an object"),
    ],
)
def test_a_bad_overlay_is_named_with_the_cause(given, cause):
    with pytest.raises(DocumentError) as caught:
        apply_overlays(parse(SOURCE), [given])
    assert caught.value.code == "bad_overlay"
    assert "fix.json" in caught.value.message
    assert cause in caught.value.message


def test_growth_and_time_are_limited(monkeypatch):
    monkeypatch.setattr(writing, "MAX_VALUES", 10_000)
    with pytest.raises(DocumentError, match="too large with its overlays"):
        apply_overlays(parse(SOURCE), [overlay(*[{"target": "$.a.list", "copy": "$.a.list"}] * 60)])
    monkeypatch.setattr(targets, "MAX_SECONDS", -1)
    with pytest.raises(DocumentError, match="takes too long"):
        apply_overlays(parse(SOURCE), [overlay({"target": "$..[?@..nothing]", "remove": True})])
