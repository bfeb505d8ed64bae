"""Imports every document of APIs.guru's directory, and tallies why some operations cannot be shared.

    python -m benchmarks.corpus [--only TEXT]

Fails on a crash, a refused document, a schema that is not valid JSON Schema 2020-12, or too little shareable.
"""

import argparse
import json
import re
import sys
from collections import Counter

from jsonschema import Draft202012Validator

from autopilot.schemas import AGENT_SCHEMA_BYTES
from rest_tools.wire import MAX_SCHEMA_BYTES, NotShareable, compile_operation, fingerprint, tool_names
from rest_tools.wire.schema.tree import map_subschemas
from rwx.openapi import DocumentError, read_document
from tests.corpus import GITHUB, SLACK, STRIPE, corpus_dir

LEAST_SHARE = 0.99
LEAST_OF_STRIPE = 448
_PARTICULARS = re.compile(
    r"(?<=\$ref )(?!to )\S+|(?<=cookie )\S+(?=,)|(?<=the schema )\S+"
    r"|(?<=parameter )(?!has )\S+|(?<=type, )'.*'"
)


class SchemaChecker:
    """Checks each distinct subschema once: the metaschema is slow, and operations share most of theirs."""

    def __init__(self):
        self._valid = set()

    def check(self, schema):
        names = schema.get("$defs", {})

        def visit(node):
            if isinstance(node, dict):
                node = map_subschemas(node, visit)
                if "$ref" in node and node.pop("$ref").removeprefix("#/$defs/") not in names:
                    raise ValueError("a $ref leads outside the schema")
                if isinstance(node.get("description"), str):
                    del node["description"]
            if (text := json.dumps(node, allow_nan=False)) not in self._valid:
                Draft202012Validator.check_schema(node)
                self._valid.add(text)
            return True

        visit(schema)


def tally_document(document, checker):
    counts, reasons = Counter(operations=len(document.operations)), Counter()
    names = tool_names("api", document)
    if len(set(names.values())) < len(names):
        raise ValueError("two tools have one name")
    for operation in document.operations:
        fingerprint(document, operation)
        try:
            schema = compile_operation(document, operation).input_schema
        except NotShareable as refusal:
            reasons[_PARTICULARS.sub("…", refusal.message)] += 1
            continue
        size = len(json.dumps(schema, ensure_ascii=False, separators=(",", ":")).encode())
        if size > MAX_SCHEMA_BYTES:
            raise ValueError(f"the schema of {operation.key} is over the limit")
        checker.check(schema)
        counts.update(shareable=1, agent_sized=size <= AGENT_SCHEMA_BYTES)
    return counts, reasons


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only documents whose path holds this text")
    only = parser.parse_args().only
    folder, checker = corpus_dir(), SchemaChecker()
    totals, reasons, failures = Counter(), Counter(), []
    for path in sorted(folder.rglob("*.json")):
        name = path.relative_to(folder).as_posix()
        if name == "_index.json" or only not in name:
            continue
        try:
            counts, why_not = tally_document(read_document(path.read_bytes()), checker)
        except DocumentError as error:
            failures.append(f"{name} is refused: {error.message}")
            continue
        except Exception as error:
            failures.append(f"{name}: {error!r:.300}")
            continue
        totals.update(counts, documents=1)
        reasons.update(why_not)
        if name in (GITHUB, STRIPE, SLACK):
            print(f"{name}: {counts['shareable']} of {counts['operations']} shareable")
        if name == STRIPE and counts["shareable"] < LEAST_OF_STRIPE:
            failures.append(f"fewer than {LEAST_OF_STRIPE} of Stripe's operations are shareable")
    share = totals["shareable"] / totals["operations"]
    print(f"{totals['documents']:,} documents, {totals['operations']:,} operations")
    print(
        f"{totals['shareable']:,} shareable ({share:.2%}), {totals['agent_sized']:,} small enough for agents"
    )
    for reason, count in reasons.most_common():
        print(f"{count:7,}  {reason}")
    if share < LEAST_SHARE:
        failures.append(f"less than {LEAST_SHARE:.0%} is shareable")
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
