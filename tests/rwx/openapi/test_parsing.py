import gzip
import json
import math

import pytest

from rwx.openapi import MAX_DOCUMENT_BYTES, DocumentError, parse

VALUE = {"openapi": "3.0.3", "info": {"title": "Café 🐈", "description": "one\ntwo\n"}, "paths": {}}
JSON = json.dumps(VALUE, indent="\t", ensure_ascii=False)
YAML = "# A comment\nopenapi: 3.0.3\ninfo:\n  title: Café 🐈\n  description: |\n    one\n    two\npaths: {}\n"


def refusal(data):
    with pytest.raises(DocumentError) as caught:
        parse(data)
    return caught.value.message


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, line_end):
    data = text.replace("\n", line_end).encode(encoding)
    assert parse(data) == parse(gzip.compress(data)) == VALUE


def test_json_may_have_comments():
    text = '// top\n{"a": "http://x/*y*/", /* inside */ "b": 1 // end\n}'
    assert parse(text.encode()) == {"a": "http://x/*y*/", "b": 1}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("on", "no", "Yes", "2024-01-31", "12:30:00", "=", "1_000", "1.2.3")),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!int '1'", 1),
        ("010", 10),
        ("0o10", 8),
        ("0x1F", 31),
        ("1e3", 1000.0),
        ("-.inf", -math.inf),
        ("True", True),
        ("~", None),
        ("", None),
        ("!!python/name:os.system x", "x"),
    ],
)
def test_yaml_values_follow_version_1_2(written, value):
    read = parse(f"a: {written}".encode())["a"]
    assert json.dumps(read) == json.dumps(value)


def test_tabs_that_do_not_indent():
    assert parse(b"a:\t'x'\t# one\n\t\n\t# two\nb:\n  -\ty\t\n") == {"a": "x", "b": ["y"]}


def test_tabs_in_a_block_of_text_are_kept():
    assert parse(b"a: |\n  x\n  -\ty\n  \t# z\n") == {"a": "x\n-\ty\n\t# z\n"}


def test_yaml_keys_are_text():
    assert parse(b"200: a\ntrue: b\n1.10: c") == {"200": "a", "true": "b", "1.10": "c"}


def test_anchors_and_merges():
    read = parse(b"a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: *a\nd: {x: 3, <<: [*a, *b]}")
    assert read["c"] == {"x": 1, "y": 1}
    assert read["d"] == {"x": 3, "y": 1, "z": 2}


def test_half_a_surrogate_pair_becomes_a_replacement_character():
    assert parse(rb'{"a": "\ud83d \ud83d\udc08 \\ud83d"}') == {"a": "\ufffd 🐈 \\ud83d"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": 1,\n "b": tru}', "not valid JSON at line 2, column 7"),
        (b'{"a": 1, /* x\n */ "b" 2}', "not valid JSON at line 2, column 9"),
        (b"a: 1\nb: [1, 2\nc: 3", "not valid YAML at line 3, column 2"),
        ("é: 1\nb:\n\tc: 1".encode(), "line 3, column 1: YAML is indented with spaces"),
        ("é: 1\nb: x\x01".encode(), "line 2, column 5"),
        ("a: 1\nb: café!".encode("cp1252"), "not UTF-8 text at line 2, column 7"),
        (b"a: 1\na: 2", "line 2, column 4: the key 'a' is repeated"),
        (b'{"a": 1, "a": 2}', "repeats the key 'a' at line 1, column 10"),
        (
            b'{"a": {"a": "a"}, /* "a": */ "b": "}",\n"\\u0061" : 2}',
            "repeats the key 'a' at line 2, column 1",
        ),
        (
            "a:\n\xa0\xa0b: 1".encode(),
            "line 2, column 1: YAML is indented with spaces, and this is a no-break",
        ),
        ("a:\xa01\nb: 2".encode(), "the colon in line 1 is followed by a no-break space"),
        (b"a: &a [*a]", "the alias *a"),
        (b"a: {{b}}", "a key must be text"),
        (b"a: 1\n---\nb: 2", "more than one document"),
        (b'{"a": ' + b"9" * 5000 + b"}", "too many digits"),
        (b"", "empty"),
        (b"[1]", "not an OpenAPI document"),
        (b"<!doctype html>\n<style>a: b: c</style>", "not an OpenAPI document"),
        (b"PK\x03\x04\x14\x00\x00\x00\xff", "binary"),
        (gzip.compress(b"a: 1")[:-6], "gzip file is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(data, message):
    assert message in refusal(data)


def test_size_is_limited_before_and_after_unpacking():
    data = b" " * (MAX_DOCUMENT_BYTES + 1)
    assert "64 MiB" in refusal(data)
    assert "once unpacked" in refusal(gzip.compress(data, compresslevel=1))


@pytest.mark.parametrize("opening", [b'{"a": ', b"{a: "], ids=["json", "yaml"])
def test_nesting_is_limited(opening):
    def nested(levels):
        return opening + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"

    assert parse(nested(200))
    assert f"nested too deeply at line 1, column {len(opening) + 200}:" in refusal(nested(201))
    assert "nested too deeply at line 1, column" in refusal(nested(100_000))


def test_brackets_in_text_and_comments_are_no_nesting():
    data = b'{"a": "[\\"[", /* [[ */ "b": [{}], // [\n"c":\n' + b"[" * 200 + b"]" * 200 + b"}"
    assert "at line 3, column 200:" in refusal(data)


def test_aliases_cannot_get_round_the_limits():
    bomb = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(30))
    assert "aliases expand too far" in refusal(f"l0: &l0 x\n{bomb}".encode())
    assert "aliases expand too far" in refusal(f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]".encode())
    tower = "".join(f"l{n + 1}: &l{n + 1} [*l{n}]\n" for n in range(300))
    assert "nested too deeply" in refusal(f"l0: &l0 x\n{tower}".encode())
