"""Breaking a node at random while agents call it, and checking that no call is lost or repeated."""

import hashlib
import random
import threading
import time
from collections import Counter

from django.db.models import Count

from autopilot.access.rules.budgets import spent_by_requester
from autopilot.crypto.receipts import verify_receipt
from autopilot.invocations.files import stored_file
from autopilot.invocations.payloads import input_of
from autopilot.invocations.receipts import receipt_of
from autopilot.models import UNFINISHED, Invocation
from autopilot.models.rules import Rule
from autopilot.store import write
from tests.support import eventually
from tests.support.crowd import Crowd
from tests.support.shop import AUTO, DOCUMENT, Agent

TOOLS = 4  # A call costs its number modulo this, so each tool has a price, and one is outside the budget.
_PAYING = DOCUMENT["paths"]["/payments"]["post"]
_PATHS = {f"/{each}": {"post": {**_PAYING, "operationId": f"pay{each}"}} for each in range(TOOLS)}


class Chaos:
    """Sixteen callers spend one budget, which is raised by `allowance` whenever it holds them all back.

    `tally` counts what happened and what was checked.
    """

    def __init__(self, node, upstream, *, seed, postgres=None, allowance=250):
        self.node, self.postgres, self.random = node, postgres, random.Random(seed)
        self.tally = Counter()
        self.faults = {self.kill_node: 3}  # With their weights: those that take long to heal are rarer.
        if node.redis:
            self.faults |= {self.kill_worker: 5, self.flush_redis: 2, self.restart_redis: 2}
            self.faults |= {self.kill_everything: 1}
        if postgres:
            self.faults |= {self.restart_postgres: 1}
        self._workers = [None] * 2 if node.redis else []
        self._sent, self._arrival = [], threading.Condition()
        upstream.answer = self._answer

        node.env["BNW_MCP_WAIT_SECONDS"] = "1"
        document = node.bnw("rest", "import", "-", stdin={**DOCUMENT, "paths": _PATHS})["hash"]
        how = ["--name", "bank", "--server", upstream.url, "--auth", "none", "--allow-side-effects", *AUTO]
        # An interrupted call keeps its slot until it is swept.
        node.bnw("rest", "share", document, "--all", *how, "--max-per-hour", "0", "--max-concurrent", "1000")
        self._tools = [f"bank_pay{price}" for price in range(TOOLS)]
        self._crowd = Crowd(node, self._tools, [Agent(node).token for _ in range(8)], size=16)
        self._limit, self._allowance = 0, allowance
        self._raise_budget()

    def __enter__(self):
        self._workers = [self.node.spawn("worker") for _ in self._workers]
        self.node.start("--no-worker")
        self._crowd.start()
        return self

    def __exit__(self, *_):
        self._crowd.stop()

    def round(self, fault=None):
        """Lets some calls through, and strikes as one arrives or a little later."""
        fault = fault or self.random.choices(list(self.faults), self.faults.values())[0]
        wanted = len(self._sent) + self.random.randint(1, 20)
        delay = self.random.choice([0, self.random.uniform(0, 0.05)])
        eventually(lambda: self._have_arrived(wanted), 90, pause=0)
        time.sleep(delay)
        fault()
        self.tally["rounds", fault.__name__] += 1
        self._check_so_far()

    def await_sweep(self):
        """A node that is killed every second never gets to end the interrupted calls."""
        eventually(self._are_all_held, 90, 0.1)
        eventually(lambda: not Invocation.objects.filter(state="running").exists(), 90, 0.1)

    def kill_node(self):
        self.node.kill()
        self.node.start("--no-worker")

    def kill_worker(self):
        self.node.kill(self._workers.pop(0))  # The oldest, since the newest may have no calls yet.
        self._workers.append(self.node.spawn("worker"))

    def restart_redis(self):
        self.node.redis.restart()

    def flush_redis(self):
        self.node.redis.flush()

    def restart_postgres(self):
        self.postgres.restart()
        self.node.reconnect()

    def kill_everything(self):
        for process in [self.node.process, *self._workers]:
            self.node.kill(process)
        self.restart_redis()
        self._workers = [self.node.spawn("worker") for _ in self._workers]
        self.node.start("--no-worker")

    def verdict(self):
        """After the callers have stopped. Returns the tally."""
        self._raise_budget(self._crowd.size * TOOLS)
        eventually(lambda: not Invocation.objects.filter(state__in=UNFINISHED).exists(), 90, 0.2)
        assert self._check_so_far() == self.node.bnw("rule", "list")["rules"][0]["spent"]
        sent, stored = set(self._sent), set()
        for invocation in Invocation.objects.prefetch_related("requester", "revision"):
            number = input_of(invocation)["body"]["amount"]
            assert number not in stored, f"call {number} has two records"
            stored.add(number)
            self._check_call(number, invocation, was_sent=number in sent)
        assert sent <= stored, f"sent without a record: {sent - stored}"
        assert set(self._crowd.told) <= stored, f"accepted and lost: {set(self._crowd.told) - stored}"
        self.tally["upstream", "requests"] = len(self._sent)
        self.tally["upstream", "repeats"] = len(self._sent) - len(sent)
        self.tally.update({("retries", door): count for door, count in self._crowd.retries.items()})
        return self.tally

    def _check_call(self, number, invocation, *, was_sent):
        for told_id, result in self._crowd.told.get(number, ()):
            assert told_id == invocation.id, f"call {number} was accepted under another id"
            assert result in (None, invocation.result), f"the result of call {number} was replaced"
        assert verify_receipt(receipt_of(invocation)).result["state"] == invocation.state
        ending = invocation.error_code or invocation.state
        assert ending == "effects_unknown" or (was_sent and ending == "completed"), (number, ending, was_sent)
        self.tally["endings", ending] += 1
        self.tally["doors", "api" if invocation.idempotency_key else "mcp"] += 1
        if ending == "completed" and (content := _file_for(number)):
            file = stored_file(invocation)
            assert file.read() == content, f"call {number} has the wrong file"
            assert file.sha256 == hashlib.sha256(content).hexdigest()
            self.tally["checks", "files"] += 1

    def _check_so_far(self):
        """Returns what is spent."""
        assert not self._crowd.surprises, self._crowd.surprises[:3]
        sent = list(self._sent)
        assert len(sent) == len(set(sent)), f"sent more than once: {Counter(sent).most_common(3)}"
        with write():  # Both are then read at one moment.
            spent = sum(spent_by_requester(Rule.objects.get()).values())
            claims = Invocation.objects.exclude(started_at=None).order_by().values_list("tool")
            claimed = sum(self._tools.index(tool) * count for tool, count in claims.annotate(Count("id")))
        assert spent == claimed, f"{spent} is spent, but the claimed calls cost {claimed}"
        assert sum(number % TOOLS for number in sent) <= spent, "a call was sent without being counted"
        assert spent <= self._limit, f"{spent} is spent of {self._limit}"
        self.tally["checks", "budget exact"] += 1
        return spent

    def _have_arrived(self, wanted):
        with self._arrival:
            if self._arrival.wait_for(lambda: len(self._sent) >= wanted, 0.1):
                return True
        if self._are_all_held():
            assert self._check_so_far() > self._limit - (TOOLS - 1), "calls are held that the budget allows"
            self.tally["checks", "budget used up"] += 1
            self._raise_budget()
        return False

    def _are_all_held(self):
        assert not self._crowd.surprises, self._crowd.surprises[:3]
        return Invocation.objects.filter(state="queued", waiting_for="provider").count() >= self._crowd.size

    def _raise_budget(self, by=None):
        self._limit += by or self._allowance
        price = f"input.body.amount % {TOOLS}"
        budget = ["--when", f"{price} > 0", "--sum", price, "--limit", self._limit, "--per", "day"]
        self.node.bnw("rule", "add", "budget", "--on", "bank", *budget)

    def _answer(self, seen):
        number = seen.json["amount"]
        with self._arrival:
            self._sent.append(number)
            self._arrival.notify()
        time.sleep(number % 5 * 0.05)
        content = _file_for(number)
        return (200, content, {"Content-Type": "application/zip"}) if content else (200, {})


def _file_for(number):
    """The answer to every third call, of up to 100 kB."""
    return None if number % 3 else b"\xff" + random.Random(number).randbytes(number * 7919 % 100_000)
