import re

from rest_tools.wire import tool_names
from rwx.openapi import Document


def names(ids, api_name="shop"):
    paths = {path: {"get": {"operationId": operation_id}} for path, operation_id in ids.items()}
    return tool_names(api_name, Document.from_raw({"openapi": "3.1.0", "paths": paths}))


def test_names_are_readable():
    ids = {"/a": "issues/create", "/pets/{id}/toys": None, "/": "一覧", "/b": "twin", "/c": "twin"}
    assert list(names(ids, "Café API").values()) == [
        "Cafe_API_issues_create",
        "Cafe_API_get_pets_by_id_toys",
        "Cafe_API_get_root",
        "Cafe_API_get_b",
        "Cafe_API_get_c",
    ]


def test_names_are_unique_short_and_independent_of_order():
    ids = {"/1": "x" * 90 + "1", "/2": "x" * 90 + "2", "/a/b": None, "/a_b": None, "/a/b/": "get_a_b"}
    found = names(ids, "y" * 80)
    assert len(set(found.values())) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in found.values())
    assert found == names(dict(reversed(ids.items())), "y" * 80)
