import io
import json
import math
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rest_tools.wire import compile_operation, fingerprint
from rwx import DocumentError, load_spec
from rwx.openapi import parse, read_document, writing
from rwx.openapi.fields import spelled, text
from rwx.sources import files
from rwx.sources.whole import whole_from_bytes, whole_from_spec
from tests.rwx.support import FakeWeb, api, page

SITE = "https://docs.shop.test/v1"
OTHER = "https://schemas.other.test"


def ref(target, **beside):
    return {"$ref": target, **beside}


def posting(schema):
    return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}


def taking(target):
    return api(paths={"/a": posting(ref(target))})


SPLIT = {
    "api.yaml": api(
        tags=[{"name": "Pets", "description": ref("texts.yml#/pets")}],
        paths={"/pets": {"get": ref("pets/list.yml"), "post": ref("pets/add.yml")}, "/toys": ref("toys.yml")},
        components={"schemas": ref("models/_index.yml")},
    ),
    "texts.yml": {"pets": "All about pets."},
    "pets/list.yml": {
        "operationId": "listPets",
        "description": ref("list pets.md"),
        "parameters": [ref("../shared.yml#/limit")],
        "x-codeSamples": [ref("curl.yml")],
    },
    "pets/list pets.md": "Lists: *all* of them.",
    "pets/add.yml": {"operationId": "addPet", **posting(ref("../models/pet.yml"))["post"]},
    "toys.yml": posting({"properties": ref("./models/toy%20fields.yml")}),
    "shared.yml": {
        "limit": {"name": "limit", "in": "query", "schema": ref("#/count")},
        "count": {"type": "integer"},
        "unused": "private",
    },
    "models/_index.yml": {"Pet": ref("pet.yml"), "Name": {"type": "string"}},
    "models/pet.yml": {
        "properties": {"name": ref("../api.yaml#/components/schemas/Name"), "toy": ref("toy.yml")}
    },
    "models/toy.yml": {"properties": {"owner": ref("pet.yml"), "part": ref("#")}},
    "models/toy fields.yml": {"name": ref("#/components/schemas/Name")},
}


def encoded(content):
    return (content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)).encode()


def from_folder(folder, tree, allowed=(), web=None):
    for name, content in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(content))
    main = folder / next(iter(tree))
    return whole_from_bytes(main.read_bytes(), web or FakeWeb({}), allowed, path=main)


def zipped(tree, prefix=""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in tree.items():
            archive.writestr(prefix + name, encoded(content))
    return buffer.getvalue()


def from_site(tree, allowed=(), **pages):
    served = {f"{SITE}/{name.replace(' ', '%20')}": page(encoded(content)) for name, content in tree.items()}
    web = FakeWeb(served | pages)
    return whole_from_spec(load_spec(f"{SITE}/{next(iter(tree))}", web), web, allowed), web


def schema_of(whole, key):
    document = read_document(whole.data)
    return compile_operation(document, document.operation(key)).input_schema


def test_operations_texts_and_schemas_come_from_their_files(tmp_path):
    whole = from_folder(tmp_path, SPLIT)

    raw = parse(whole.data)
    assert whole.unread == {}
    assert raw["tags"][0]["description"] == "All about pets."
    assert raw["paths"]["/pets"]["get"]["description"] == "Lists: *all* of them."
    assert schema_of(whole, "GET /pets")["properties"] == {"limit": {"type": "integer"}}
    assert schema_of(whole, "POST /toys")["properties"]["body"]["properties"] == {"name": {"type": "string"}}
    assert schema_of(whole, "POST /pets")["$defs"]["Pet"]["properties"]["name"] == {"type": "string"}
    assert raw["x-files"]["models"]["toy.yml"]["properties"] == {
        "owner": ref("#/components/schemas/Pet"),
        "part": ref("#/x-files/models/toy.yml"),
    }
    assert b"private" not in whole.data


def test_a_folder_a_zip_and_a_site_give_the_same_bytes(tmp_path):
    archive = zipped(SPLIT | {"old/api.yaml": api("GET /old"), "package.json": {}}, "shop-main/spec/")
    data = from_folder(tmp_path, SPLIT).data
    assert whole_from_bytes(archive, FakeWeb({})).data == data
    fetched, web = from_site(SPLIT)
    assert fetched.data == data
    assert len(web.visited) == len(SPLIT)


def test_a_new_version_changes_only_the_fingerprints_that_it_touches(tmp_path):
    def fingerprints(tree):
        document = from_folder(tmp_path, tree).document
        return {each.key: fingerprint(document, each) for each in document.operations}

    before = fingerprints(SPLIT)
    paths = {"/first": posting(ref("models/toy.yml")), **SPLIT["api.yaml"]["paths"]}
    shared = SPLIT["shared.yml"] | {"count": {"type": "number"}}
    after = fingerprints(SPLIT | {"api.yaml": SPLIT["api.yaml"] | {"paths": paths}, "shared.yml": shared})
    assert [key for key in before if before[key] != after[key]] == ["GET /pets"]


@pytest.mark.parametrize(
    "target", ["#/components/schemas/A", f"{OTHER}/a", "missing.yml", "b.yml#/no", "#here"]
)
def test_one_file_keeps_its_bytes(tmp_path, target):
    single = taking(target) | {"components": {"schemas": {"A": {"$id": f"{OTHER}/a", "$anchor": "here"}}}}
    web = FakeWeb({})
    assert from_folder(tmp_path, {"api.yaml": single, "b.yml": {}}, [OTHER], web).data == encoded(single)
    assert web.visited == []


def test_a_discriminator_follows_its_files(tmp_path):
    mapping = {"cat": "./cat.yml", "dog": "dog.yml#/Dog"}
    pet = {
        "oneOf": [*map(ref, mapping.values())],
        "discriminator": {"propertyName": "is", "mapping": mapping},
    }
    main = taking("pet.yml") | {"components": {"schemas": {"Cat": ref("cat.yml")}}}
    tree = {"api.yaml": main, "pet.yml": pet, "cat.yml": {"title": "c"}, "dog.yml": {"Dog": {"title": "d"}}}
    choices = schema_of(from_folder(tmp_path, tree), "POST /a")["properties"]["body"]["anyOf"]
    assert [each["allOf"][1]["properties"]["is"]["enum"] for each in choices] == [["cat"], ["dog"]]


def test_anchors_ids_and_fields_beside_a_reference_keep_their_meaning(tmp_path):
    part = {
        "$defs": {
            "a": {"$anchor": "size", "maximum": 9},
            "b": {"$id": "urn:x:b", "$defs": {"c": {"minimum": 1}}},
        },
        "allOf": [ref("#size"), ref("urn:x:b#/$defs/c")],
    }
    operation = ref("ops/a.yml", summary="Ours", parameters=[ref("p.yml")])
    tree = {
        "api.yaml": api(openapi="3.1.0", paths={"/a": {"post": operation}}),
        "ops/a.yml": {"summary": "Theirs", **posting(ref("part.yml"))["post"]},
        "ops/part.yml": part,
        "p.yml": {"name": "p", "in": "query"},
    }
    whole = from_folder(tmp_path, tree)
    fields = schema_of(whole, "POST /a")["properties"]
    assert (whole.document.operations[0].summary, list(fields)) == ("Ours", ["p", "body"])
    assert fields["body"]["allOf"] == [{"maximum": 9}, {"minimum": 1}]


@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("../outside.yml", "outside the document's folder"),
        ("link.yml", "outside the document's folder"),
        ("%2e%2e/outside.yml", "outside the document's folder"),
        ("{root}/outside.yml", "outside the document's folder"),
        ("file://{root}/outside.yml", "neither a relative path"),
        (".keys/a.yml", "hidden"),
        ("key", "no JSON or YAML object"),
        ("a%00.yml", "not valid"),
        ("missing.yml", "no such file"),
        ("broken.yml", "line 2"),
        ("good.yml#/nothing", "nothing there"),
        (f"{OTHER}/a.yml", f"--allow-ref-origin {OTHER}"),
    ],
)
def test_a_file_that_is_not_read_costs_one_operation_and_says_why(tmp_path, target, why):
    (tmp_path / "spec").mkdir()
    (tmp_path / "spec/link.yml").symlink_to(tmp_path / "outside.yml")
    paths = {"/a": {"get": ref(target.format(root=tmp_path))}, "/b": {"get": ref("good.yml")}}
    secret = {"summary": "hush"}
    tree = {"spec/api.yaml": api(paths=paths), "spec/good.yml": {}, "spec/broken.yml": "a: 1\n\tb: 2"}
    web = FakeWeb({})

    whole = from_folder(
        tmp_path, tree | {"outside.yml": secret, "spec/.keys/a.yml": secret, "spec/key": "hush"}, web=web
    )

    assert [bool(each.problem) for each in whole.document.operations] == [True, False]
    (reason,) = whole.unread.values()
    assert why in reason
    assert (b"hush" in whole.data, web.visited) == (False, [])


def test_another_folder_or_origin_can_be_allowed(tmp_path):
    web = FakeWeb(
        {f"{OTHER}/a.json": page({"items": ref("b.json")}), f"{OTHER}/b.json": page({"title": "B"})}
    )
    tree = {"spec/api.yaml": taking("../common/a.yml"), "common/a.yml": ref(f"{OTHER}/a.json")}
    whole = from_folder(tmp_path, tree, [str(tmp_path / "common"), OTHER], web)
    assert schema_of(whole, "POST /a")["properties"]["body"]["items"] == {"title": "B"}


def test_only_a_file_on_this_computer_leads_to_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yml").write_text("title: hush")
    for target in ("a.yml", f"{tmp_path}/a.yml", (tmp_path / "a.yml").as_uri()):
        remote = FakeWeb({f"{OTHER}/a.json": page(ref(target))})
        for whole in (
            whole_from_bytes(encoded(taking(target)), FakeWeb({})),
            whole_from_bytes(zipped({"api.yaml": taking(target)}), FakeWeb({})),
            from_site({"api.yaml": taking(target)})[0],
            from_folder(tmp_path, {"api.yaml": taking(f"{OTHER}/a.json")}, [OTHER], remote),
        ):
            assert (len(whole.unread), b"hush" in whole.data) == (1, False)
    with pytest.raises(DocumentError, match="is neither"):
        whole_from_bytes(encoded(taking("a.yml")), FakeWeb({}), [str(tmp_path)])


def test_a_redirect_leaves_the_origin_only_where_that_is_allowed():
    pages = {
        f"{SITE}/a.json": page(status=302, location=f"{OTHER}/x/a.json"),
        f"{OTHER}/x/a.json": page(ref("b.json")),
        f"{OTHER}/x/b.json": page({"title": "B"}),
    }
    whole, web = from_site({"api.yaml": taking("a.json")}, **pages)
    assert OTHER in whole.unread["a.json"]
    assert not any(url.startswith(OTHER) for url in web.visited)
    whole, _ = from_site({"api.yaml": taking("a.json")}, [OTHER], **pages)
    assert schema_of(whole, "POST /a")["properties"]["body"] == {"title": "B"}


def test_files_that_lead_round_in_a_circle_end(tmp_path):
    tree = {
        "api.yaml": api(paths={"/a": {"get": ref("a.yml")}}),
        "a.yml": ref("b.yml"),
        "b.yml": ref("a.yml"),
    }
    assert "circle" in from_folder(tmp_path, tree).document.operations[0].problem


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(files, "MAX_FILES", 5), (files, "MAX_DOCUMENT_BYTES", 300), (writing, "MAX_VALUES", 10_000)],
)
def test_the_limits_hold_for_all_files_together(tmp_path, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    doubling = {f"{n}.yml": [ref(f"{n + 1}.yml"), ref(f"{n + 1}.yml")] for n in range(40)}
    with pytest.raises(DocumentError) as caught:
        from_folder(tmp_path, {"api.yaml": api(tags=ref("0.yml")), **doubling})
    assert caught.value.code == "too_large"


def test_a_zip_with_several_documents_needs_one_named():
    archive = zipped({"a.yaml": api("GET /a"), "b.yaml": api("GET /b")}, "specs/")
    with pytest.raises(DocumentError, match=r"specs/a\.yaml, specs/b\.yaml.*--main-file"):
        whole_from_bytes(archive, FakeWeb({}))
    assert whole_from_bytes(archive, FakeWeb({}), main_file="b.yaml").data == encoded(api("GET /b"))


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (zipped({}), "holds no OpenAPI document"),
        (zipped({"api.yaml": "a: 1\n\tb: 2"}), r"api\.yaml: .*line 2"),
        (zipped(SPLIT)[:-30], "damaged"),
    ],
    ids=["empty", "mistyped", "cut"],
)
def test_a_bad_zip_says_why(archive, cause):
    with pytest.raises(DocumentError, match=cause):
        whole_from_bytes(archive, FakeWeb({}))


_scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
_values = st.recursive(
    _scalars | st.sampled_from(["1e3", "08", "null", "on", "\x85", "\xa0a", math.inf]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(_values)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_what_is_written_reads_back_the_same(value):
    assert json.dumps(parse(writing.serialize({"a": value}))["a"]) == json.dumps(value)
    as_yaml = parse(writing.serialize({"a": value, "version": spelled(1.1, "1.10")}))
    assert (json.dumps(as_yaml["a"]), text(as_yaml["version"])) == (json.dumps(value), "1.10")
