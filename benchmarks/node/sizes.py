"""The bytes that a small call takes on SQLite. Run `python -m benchmarks.node.sizes`."""

import time
from datetime import timedelta

from django.db import connection
from django.db.models import F

from autopilot import calls
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.running import run
from autopilot.models import Invocation
from autopilot.people.node import owner
from benchmarks.node.rig import HIGH_LIMITS, Rig
from tests.support.shop import AUTO, payment, share_shop

CALLS = 500


def database_bytes() -> int:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return connection.cursor().execute(size).fetchone()[0]


def main() -> None:
    with Rig() as rig:
        node = rig()
        shop, empty = share_shop(node, rig, *AUTO, *HIGH_LIMITS), database_bytes()
        for number in range(1, CALLS + 1):
            run(calls.call(owner(), shop.pay, payment(number), CallOptions(idempotency_key=str(number))).id)
        print(f"Kept: {(database_bytes() - empty) // CALLS:,} bytes")
        Invocation.objects.update(finished_at=F("finished_at") - timedelta(hours=2))
        for command, left in (("retention", "Purged"), ("archive", "Its used key")):
            began = time.process_time()
            node.bnw("node", command, "0")
            rate = CALLS / (time.process_time() - began)
            print(
                f"{left}: {(database_bytes() - empty) // CALLS:,} bytes, at {rate:,.0f} calls a second of CPU"
            )
        print(f"Archived: {sum(each.stat().st_size for each in node.home.rglob('*.gz')) // CALLS:,} bytes")


if __name__ == "__main__":
    main()
