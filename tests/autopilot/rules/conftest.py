import pytest

from autopilot import calls
from autopilot.invocations.line import in_line
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.running import run
from autopilot.models import Invocation
from autopilot.people.identities import find_identity
from tests.support.shop import ASK, share_shop


@pytest.fixture
def shop(node, upstream):
    for name in ("ada", "bob"):
        node.bnw("agent", "add", name)
    return share_shop(node, upstream, *ASK)


@pytest.fixture
def add(node, shop):
    """A rule on paying, unless it says otherwise."""
    return lambda name, *flags: node.bnw("rule", "add", name, "--on", shop.pay, *flags)


@pytest.fixture
def pay(shop):
    """Makes a call, sends whatever is in line, and returns the call as it then is."""

    def paying(amount, by="ada", **body):
        tool_input = {"body": {"amount": amount, **body}}
        made = calls.call(find_identity(by), shop.pay, tool_input, CallOptions())
        send()
        return Invocation.objects.get(id=made.id)

    return paying


def send():
    for each in in_line().order_by("created_at"):
        run(each.id)


def fate(call):
    call.refresh_from_db()
    return (
        {"completed": "ran", "rejected": call.error_code}.get(call.state)
        or call.waiting_for
        or call.error_code
    )
