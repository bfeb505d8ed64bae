"""openapi-core's verdict on requests. Run by `benchmarks.faithful`, in an environment without BNW.

Reads one case a line as JSON, and answers each with the list of its faults.
"""

import base64
import json
import re
import sys
import warnings
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema_path import SchemaPath
from openapi_core.testing import MockRequest
from openapi_core.unmarshalling.request import unmarshallers
from openapi_core.unmarshalling.schemas import oas30_format_unmarshallers


def forbid_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise PermissionError("a document must not make the judge fetch anything")


@lru_cache(maxsize=1)
def load(file):
    """The document, and options that teach the judge its home-made formats and its kinds of JSON."""
    text = Path(file).read_text(encoding="utf-8")
    formats = set(map(json.loads, re.findall(r'"format": ?("(?:[^"\\]|\\.)*")', text))) - set(
        oas30_format_unmarshallers
    )
    json_types = re.findall(r'"(\w+/(?:[\w.-]+\+)?json)[";]', text)
    return json.loads(text), {
        "extra_format_unmarshallers": dict.fromkeys(formats, lambda value: value),
        "extra_media_type_deserializers": dict.fromkeys(
            [*json_types, "*/*"], lambda data, **_: json.loads(data)
        ),
        "spec_validator_cls": None,
    }


class OnePath(dict):
    """Lists one path, while a $ref can still reach the others."""

    def __init__(self, paths, path, item):
        super().__init__({path: item})
        self._paths = paths

    def __missing__(self, path):
        return self._paths[path]


def narrowed(document, case):
    """Changes only what finds the operation: the server, and that its path is the only one."""
    method = case["method"].lower()
    item = {key: value for key, value in document["paths"][case["path"]].items() if key != "servers"}
    item[method] = {key: value for key, value in item[method].items() if key != "servers"}
    paths = OnePath(document["paths"], case["path"].partition("#")[0], item)
    return SchemaPath.from_dict(
        document | {"servers": [{"url": case["server"]}], "paths": paths}, handlers={}
    )


def judge(case):
    document, options = load(case["file"])
    url, headers = urlsplit(case["url"]), dict(case["headers"])
    request = MockRequest(
        f"{url.scheme}://{url.netloc}",
        case["method"],
        unquote(url.path),
        args=parse_qsl(url.query, keep_blank_values=True),
        headers=headers,
        data=base64.b64decode(case["body"]),
        content_type=headers.get("Content-Type", ""),
    )
    spec, version = narrowed(document, case), "V30" if document["openapi"].startswith("3.0") else "V31"
    parameters, body = (
        getattr(unmarshallers, f"{version}Request{part}Unmarshaller")(spec, **options).unmarshal(request)
        for part in ("Parameters", "Body")
    )
    faults = [fault for error in [*parameters.errors, *body.errors] for fault in faults_of(error, document)]
    # An optional parameter under a wrong name would pass unseen.
    unseen = [name for place, name in case["given"] if name not in getattr(parameters.parameters, place)]
    return faults or [{"error": "NotSeen", "parameter": name} for name in unseen]


def faults_of(error, document):
    fault = {"error": type(error).__name__, "parameter": getattr(error, "name", None)}
    while error.__cause__ is not None:
        error = error.__cause__
    return [
        fault
        | {
            "message": broken.message[-200:],
            "keyword": broken.validator,
            "is_default": broken.schema.get("default", ...) == broken.instance,
            "is_text": isinstance(broken.instance, str | bytes),
            "is_empty": broken.instance in ("", {}),
            "is_read_only": all(each.validator == "readOnly" for each in telling(broken)),
            "lacks_referenced_read_only": lacks_referenced_read_only(broken, document),
            "is_property": any(isinstance(step, str) for step in broken.path),
            "is_mistyped": is_mistyped(broken),
        }
        for broken in getattr(error, "schema_errors", ())
    ] or [fault | {"message": f"{type(error).__name__}: {error}"[:200]}]


def telling(broken):
    """The faults of the alternatives that have the value's type, or else the fault itself."""
    return [each for each in broken.context if each.validator != "type"] or [broken]


def lacks_referenced_read_only(broken, document):
    if broken.validator != "required":
        return False
    schemas = document.get("components", {}).get("schemas", {})
    properties = broken.schema.get("properties", {})
    missing = (properties.get(name, {}) for name in broken.validator_value if name not in broken.instance)
    return all(schemas.get(each.get("$ref", "").rpartition("/")[2], {}).get("readOnly") for each in missing)


def is_mistyped(broken):
    """Whether the rule is an enum with a member that the schema's own type forbids."""
    kind = {"string": str, "array": list}.get(str(broken.schema.get("type")), object)
    return broken.validator == "enum" and not all(isinstance(each, kind) for each in broken.validator_value)


def main():
    sys.addaudithook(forbid_network)
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        try:
            faults = judge(json.loads(line))
        except Exception as error:
            faults = [{"error": "Crash", "message": repr(error)[:200]}]
        print(json.dumps(faults), flush=True)


if __name__ == "__main__":
    main()
