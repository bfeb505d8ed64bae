"""Breaking a node at random while agents call it, and then checking that no call was lost or repeated."""

import itertools
import random
import threading
import time
from collections import Counter

import httpx

from autopilot.crypto.receipts import verify_receipt
from autopilot.invocations.receipts import receipt_of
from autopilot.models import UNFINISHED, Invocation
from tests.support import eventually
from tests.support.shop import AUTO, Agent, payment, share_shop


class Chaos:
    """Each call carries a number of its own, by which the upstream counts it."""

    def __init__(self, node, upstream, *, seed, postgres=None, callers=4, workers=1):
        self.node, self.upstream, self.postgres = node, upstream, postgres
        self.random = random.Random(seed)
        self.shop = share_shop(node, upstream, *AUTO, "--max-per-hour", "0")
        self.agent = Agent(node)
        self.accepted = {}  # For each number, what its caller was told.
        self.surprises = []
        self.workers, self.limit = [None] * workers if node.redis else [], 0
        upstream.answer = self._answer_slowly
        self._numbers = itertools.count(1)
        self._stopping = threading.Event()
        self._callers = [threading.Thread(target=self._call, daemon=True) for _ in range(callers)]
        self.faults = [self.kill_node]
        if node.redis:
            self.faults += [self.kill_worker, self.restart_redis, self.flush_redis, self.kill_everything]
        if node.database_url:
            self.faults.append(self.restart_postgres)

    def __enter__(self):
        self.node.start("--no-worker")
        self.workers = [self.node.spawn("worker") for _ in self.workers]
        for caller in self._callers:
            caller.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for caller in self._callers:
            caller.join()

    def round(self, fault=None):
        """Waits until calls flow again, and strikes at a random moment."""
        before = len(self.upstream.seen)
        eventually(lambda: len(self.upstream.seen) > before + 2, 90)
        time.sleep(self.random.uniform(0, 0.3))
        fault = fault or self.random.choice(self.faults)
        fault()
        return fault.__name__

    def raise_budget(self, by):
        self.limit += by
        budget = ["--sum", "input.body.amount % 7 + 1", "--limit", str(self.limit), "--per", "day"]
        self.node.bnw("rule", "add", "budget", "--on", self.shop.pay, *budget)

    def budget_round(self, fault=None):
        """Strikes while a further sum is being spent, and then checks that it was spent exactly."""
        self.raise_budget(150)
        name = self.round(fault)
        held = Invocation.objects.filter(waiting_for="provider")
        eventually(lambda: held.count() == len(self._callers), 90, 0.2)
        [rule] = self.node.bnw("rule", "list")["rules"]
        claimed = Invocation.objects.exclude(started_at=None).values_list("idempotency_key", flat=True)
        sent = sum(seen.json["amount"] % 7 + 1 for seen in self.upstream.seen)
        assert sent <= rule["spent"] == sum(int(number) % 7 + 1 for number in claimed)
        assert self.limit - 7 < rule["spent"] <= self.limit
        return name

    def kill_node(self):
        self.node.kill()
        self.node.start("--no-worker")

    def kill_worker(self):
        self.node.kill(self.workers.pop(self.random.randrange(len(self.workers))))
        self.workers.append(self.node.spawn("worker"))

    def restart_redis(self):
        self.node.redis.restart()

    def flush_redis(self):
        self.node.redis.flush()

    def restart_postgres(self):
        self.postgres.restart()
        self.node.reconnect()

    def kill_everything(self):
        self.kill_worker()
        self.restart_redis()
        self.kill_node()

    def verdict(self):
        """After the callers have stopped. Returns how many invocations ended in each way."""
        if self.limit:
            self.node.bnw("rule", "remove", "budget")
        eventually(lambda: not Invocation.objects.filter(state__in=UNFINISHED).exists(), 90, 0.2)
        assert not self.surprises, self.surprises[:3]
        sent = Counter(seen.json["amount"] for seen in self.upstream.seen)
        assert max(sent.values()) == 1, f"sent more than once: {sent.most_common(3)}"
        stored = {int(each.idempotency_key): each for each in Invocation.objects.all()}
        assert len(stored) == Invocation.objects.count()
        assert set(sent) <= set(stored), "a call was sent and has no record"
        for number, told in self.accepted.items():
            assert stored[number].id == told["id"]
            assert told["result"] in (None, stored[number].result), "a result was replaced"
        for number, invocation in stored.items():
            assert verify_receipt(receipt_of(invocation)).result["state"] == invocation.state
            possible = ("", "effects_unknown") if sent[number] else ("effects_unknown",)
            assert invocation.error_code in possible, (number, invocation.error_code, sent[number])
        return Counter(each.error_code or each.state for each in stored.values())

    def _answer_slowly(self, seen):
        time.sleep(seen.json["amount"] % 5 * 0.06)
        return 200, {}

    def _is_held(self, answer):
        """With a budget, a caller waits for each call to begin."""
        return self.limit and answer.json().get("state") == "queued"

    def _call(self):
        number = next(self._numbers)
        while not self._stopping.is_set():
            try:
                answer = self.agent.post(self.shop.pay, payment(number), key=str(number), wait=1)
            except httpx.TransportError:
                answer = None
            if answer is None or answer.status_code == 503 or self._is_held(answer):
                time.sleep(0.1)  # And then the same key again, as a careful caller would.
            elif answer.status_code == 200:
                self.accepted[number] = answer.json()
                number = next(self._numbers)
            else:
                self.surprises.append(answer.text)
                return
