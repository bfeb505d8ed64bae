"""Makes up inputs from a tool's published schema, as a caller would."""

import base64
import math

_WORDS = ["café & co", "a+b=c", "50% off", "x?y#z", "東京", "plain", "Abc123", "12345", "abc", "ABC", "1"]
_FORMATS = {
    "date": "2024-02-29",
    "date-time": "2024-02-29T12:30:00+01:00",
    "time": "12:30:00Z",
    "duration": "P1D",
    "uuid": "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
    "email": "ada@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "aGVsbG8=",
    "base64": "aGVsbG8=",
    "regex": "a+",
    "json-pointer": "/a",
    **dict.fromkeys(("uri", "url", "uri-reference", "iri", "uri-template"), "https://example.com/a?b=c&d"),
}
_MAX_DEPTH = 12


class InputMaker:
    def __init__(self, schema, rng, optional_share):
        self._root = schema
        self._rng = rng
        self._optional_share = optional_share

    def make(self):
        return self._value(self._root, 0)

    def _value(self, schema, depth):
        schema = self._flattened(schema)
        if "const" in schema:
            return schema["const"]
        if choices := [choice for choice in schema.get("enum", ()) if choice is not None]:
            return self._rng.choice(choices)
        kind = schema.get("type", "object" if "properties" in schema else "string")
        kind = kind if isinstance(kind, str) else kind[0]
        if depth > _MAX_DEPTH or kind == "null":
            return None
        if kind == "object":
            return self._object(schema, depth)
        if kind == "array":
            count = min(
                max(schema.get("minItems", 0), self._rng.randint(1, 2)), schema.get("maxItems", 20), 20
            )
            return [self._value(schema.get("items", {}), depth + 1) for _ in range(int(count))]
        if kind == "boolean":
            return self._rng.random() < 0.5
        return self._text(schema) if kind == "string" else self._number(schema, kind)

    def _flattened(self, schema):
        """One schema out of a reference, all of an allOf and one alternative."""
        if not isinstance(schema, dict):
            return {}
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema:
            parts.append(self._root["$defs"][schema["$ref"].removeprefix("#/$defs/")])
        for keyword in ("anyOf", "oneOf"):
            if alternatives := [each for each in schema.get(keyword, ()) if each != {"type": "null"}]:
                parts.append(self._rng.choice(alternatives))
        flat = schema
        for part in map(self._flattened, parts):
            properties = part.get("properties", {}) | flat.get("properties", {})
            required = [*flat.get("required", ()), *part.get("required", ())]
            flat = part | flat | ({"properties": properties} if properties else {}) | {"required": required}
        return flat

    def _object(self, schema, depth):
        properties = schema.get("properties", {})
        if properties.keys() == {"filename", "content_type", "base64"}:
            return {"filename": "note.txt", "base64": base64.b64encode(b"one\r\ntwo").decode()}
        chance = self._optional_share / (1 + depth * depth / 2)
        names = [*schema.get("required", ()), *(name for name in properties if self._rng.random() < chance)]
        if not properties and isinstance(schema.get("additionalProperties"), dict):
            return {"key": self._value(schema["additionalProperties"], depth + 1)}
        return {name: self._value(properties.get(name, {}), depth + 1) for name in dict.fromkeys(names)}

    def _text(self, schema):
        if schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        examples = [each for each in schema.get("examples", ()) if isinstance(each, str)]
        text = self._rng.choice(examples if examples and "pattern" in schema else _WORDS)
        return text.ljust(min(int(schema.get("minLength", 0)), 5000), "a")[
            : int(schema.get("maxLength", 5000))
        ]

    def _number(self, schema, kind):
        least = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
        most = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
        number = min(max(self._rng.randint(0, 9), least), most)
        return math.ceil(number) if kind == "integer" else min(number + 0.5, most)
