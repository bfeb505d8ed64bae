"""Has an independent validator judge our requests against the documents that they were built from.

    python -m venv JUDGE && JUDGE/bin/pip install -r benchmarks/faithful-requirements.txt
    python -m benchmarks.faithful JUDGE/bin/python [--details FILE]

Nothing is sent anywhere. Fails if too few requests are accepted, or on a disagreement of no known kind.
"""

import argparse
import base64
import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from autopilot.errors import InputRefused
from benchmarks.faithful_inputs import InputMaker
from benchmarks.faithful_kinds import kind_of
from rest_tools.wire import NotShareable, compile_operation
from rwx.openapi import read_document
from tests.corpus import corpus_dir

SERVER = "http://api.test/base"
OPERATIONS_PER_VENDOR = 8
LEAST_ACCEPTED = 2000
ACCEPTED, UNEXPLAINED = "accepted", "UNEXPLAINED"


def documents(rng):
    """One document of each vendor."""
    folder, by_vendor = corpus_dir(), defaultdict(list)
    for path in sorted(folder.rglob("*.json")):
        if path.name != "_index.json":
            by_vendor[path.relative_to(folder).parts[0]].append(path)
    return [rng.choice(paths) for paths in by_vendor.values()]


def valid_call(compiled, rng):
    """An input that the tool accepts, with as many optional fields as will pass, and its request."""
    for optional_share in [0.9] * 6 + [0.5] * 8 + [0] * 16:
        value = InputMaker(compiled.input_schema, rng, optional_share).make()
        try:
            return value, compiled.build(SERVER, value)
        except InputRefused:
            continue
    return None, None


def case_for(path, operation, value, request):
    given = [
        (each.location, each.name)
        for each in operation.parameters
        if value.get(each.name, value.get(f"{each.location}.{each.name}")) not in (None, {}, [])
    ]
    return {
        "file": str(path),
        "path": operation.path,
        "server": SERVER,
        "given": given,
        "method": request.method,
        "url": request.url,
        "headers": request.headers,
        "body": base64.b64encode(request.body or b"").decode(),
    }


def judged(judge, rng):
    """Yields the vendor's document, the verdict and its details, for each sampled operation."""
    for path in documents(rng):
        document = read_document(path.read_bytes())
        inline = [operation for operation in document.operations if operation.inline]
        for operation in rng.sample(inline, min(OPERATIONS_PER_VENDOR, len(inline))):
            try:
                compiled = compile_operation(document, operation)
            except NotShareable:
                continue
            value, request = valid_call(compiled, random.Random(operation.key))
            if request is None:
                yield path, None, {"file": str(path), "operation": operation.key}
                continue
            case = case_for(path, operation, value, request)
            print(json.dumps(case), file=judge.stdin, flush=True)
            faults = json.loads(judge.stdout.readline())
            kinds = [kind_of(fault, operation, request) or UNEXPLAINED for fault in faults] or [ACCEPTED]
            yield (
                path,
                UNEXPLAINED if UNEXPLAINED in kinds else kinds[0],
                case | {"input": value, "faults": faults},
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="the Python of an environment that has openapi-core")
    parser.add_argument("--details", type=Path, help="a file for each disagreement, as lines of JSON")
    arguments = parser.parse_args()
    command = [arguments.python, "-I", Path(__file__).with_name("faithful_judge.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as judge:
        results = list(judged(judge, random.Random(1)))
    verdicts = Counter(verdict for _, verdict, _ in results)
    without_input = verdicts.pop(None, 0)
    vendors = len({path for path, verdict, _ in results if verdict})
    print(f"{verdicts.total():,} operations of {vendors} vendors judged; {without_input} more got no input")
    for verdict, count in verdicts.most_common():
        print(f"{count:6,}  {verdict}")
    if arguments.details:
        lines = (json.dumps({"kind": kind} | case) for _, kind, case in results if kind != ACCEPTED)
        arguments.details.write_text("\n".join(lines))
    sys.exit(verdicts[ACCEPTED] < LEAST_ACCEPTED or UNEXPLAINED in verdicts)


if __name__ == "__main__":
    main()
