"""A process of four callers, for the test of many at once. They start on a line of input."""

import sys
from concurrent.futures import ThreadPoolExecutor

import django

django.setup()

from autopilot.access.capabilities import find_capability  # noqa: E402
from autopilot.people.actors import COMMAND_LINE  # noqa: E402
from rest_tools.apis import call_directly  # noqa: E402

capability = find_capability(sys.argv[1])
print("ready", flush=True)
sys.stdin.readline()
with ThreadPoolExecutor(4) as threads:
    print(*threads.map(lambda _: call_directly(capability, {}, by=COMMAND_LINE)["status"], range(4)))
