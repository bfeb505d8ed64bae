"""The terms, as the manual states them, in plain data."""

from dataclasses import dataclass, field

LISTED = {"GET /a": "r", "GET /b": "r", "DELETE /a": "x"}  # Their letters in each version of the document.


@dataclass
class Tool:
    version: int
    letter: str = ""
    said: bool = False  # The letter is the owner's.
    mode: str = "manual"  # Or auto, or the letter up to which calls run.
    audience: str = "grants"


@dataclass(frozen=True)
class Rule:
    service: str
    operation: str | None
    agent: str | None
    below: int | None  # Its condition: that the amount is less than this.
    then: str | int  # Or a budget's limit.
    each: bool

    def matches(self, agent, service, operation, amount):
        """None if it cannot be told."""
        if (
            self.service != service
            or self.operation not in (None, operation)
            or self.agent not in (None, agent)
        ):
            return False
        if amount is None and (self.below or isinstance(self.then, int)):
            return None
        return not self.below or amount < self.below


@dataclass
class Model:
    tools: dict = field(default_factory=dict)  # By (service, operation).
    said: dict = field(default_factory=dict)  # By the same: (letter, version).
    tightened: dict = field(default_factory=dict)  # For the whole document, by operation and then version.
    grants: dict = field(default_factory=dict)  # By (agent, service, operation): whether it always asks.
    held: set = field(default_factory=set)  # Those that always ask, which outlasts the grant.
    bars: set = field(default_factory=set)  # (agent, service, operation or None)

    rules: dict = field(default_factory=dict)  # By name.
    spent: list = field(default_factory=list)  # (budget's name, agent, amount)

    def fate(self, agent, service, operation, amount):
        """Of a call made now: ends, waits (for a grant), asks or runs."""
        fate = self.fate_without_rules(agent, service, operation)
        matches = [
            (each.then, each.matches(agent, service, operation, amount)) for each in self.rules.values()
        ]
        if fate in ("ends", "waits") or ("deny", True) in matches:
            return "waits" if fate == "waits" else "ends"
        if ("ask", True) in matches or any(then != "run" and match is None for then, match in matches):
            return "asks"
        may_stand_in = (
            self.tools[service, operation].mode != "manual" and (agent, service, operation) not in self.held
        )
        if fate == "asks" and not (("run", True) in matches and may_stand_in):
            return "asks"
        for name, budget in self._budgets(agent, service, operation, amount):
            counted = [
                each[2] for each in self.spent if each[0] == name and (each[1] == agent or not budget.each)
            ]
            if sum(counted) + amount > budget.then:
                return "asks"
        return "runs"

    def spend(self, *call):
        self.spent += [(name, call[0], call[3]) for name, _ in self._budgets(*call)]

    def set_rules(self, rules):
        def stays(rule):
            is_shared = (rule.service, rule.operation) in self.tools or (
                not rule.operation and self.of(rule.service)
            )
            return is_shared or rule.then != "run"

        self.rules = {name: rule for name, rule in rules.items() if stays(rule)}
        self.spent = [each for each in self.spent if each[0] in self.rules]

    def _budgets(self, *call):
        return [
            each for each in self.rules.items() if isinstance(each[1].then, int) and each[1].matches(*call)
        ]

    def fate_without_rules(self, agent, service, operation):
        tool, key = self.tools.get((service, operation)), (agent, service, operation)
        if tool is None or (key not in self.grants and self.bars & {key, (agent, service, None)}):
            return "ends"
        if key not in self.grants and tool.audience == "grants":
            return "waits"
        unattended = tool.mode == "auto" or (tool.mode != "manual" and tool.letter <= tool.mode)
        return "runs" if unattended and key not in self.held else "asks"

    def of(self, service):
        return [key for key in self.tools if key[0] == service]

    def share(self, key, version):
        tool, listed = self.tools.setdefault(key, Tool(version)), LISTED[key[1]]
        letter, then = self.said.get(key, ("", None))
        if not (then == version or letter > listed):
            tightened = self.tightened.get(key[1], {})
            letter = tightened.get(version) or max(tightened.values(), default="")
        tool.version, tool.letter, tool.said = version, listed, False
        if letter:
            self._say(key, letter)

    def label(self, key, letter):
        version = self.tools[key].version
        self._say(key, letter)
        if letter > LISTED[key[1]]:
            self.tightened.setdefault(key[1], {})[version] = letter
            for other, tool in self.tools.items():
                if (other[1], tool.version) == (key[1], version) and letter > tool.letter:
                    self._say(other, letter)

    def grant(self, agent, keys, ask, whole):
        self.bars -= {(agent, *key) for key in keys} | ({(agent, keys[0][0], None)} if whole else set())
        for key in keys:
            self.grants[agent, *key] = ask
            (self.held.add if ask else self.held.discard)((agent, *key))

    def revoke(self, agent, keys, whole):
        self.bars |= {(agent, keys[0][0], None)} if whole else {(agent, *key) for key in keys}
        for key in keys:
            self.grants.pop((agent, *key), None)

    def remove(self, keys):
        self.tools = {key: tool for key, tool in self.tools.items() if key not in keys}
        self.grants = {key: ask for key, ask in self.grants.items() if key[1:] in self.tools}
        self.held = {key for key in self.held if key[1:] in self.tools}
        self.said = {key: word for key, word in self.said.items() if self.of(key[0])}
        self.set_rules(self.rules)

    def restore(self, saved):
        """As `apply --prune` of what was exported then."""
        self.tools = saved.tools
        self.remove([])
        self.said = {key: (tool.letter, tool.version) for key, tool in self.tools.items() if tool.said}
        self.bars = {bar for bar in self.bars if not self._in_a_file(bar)} | set(
            filter(saved._in_a_file, saved.bars)
        )
        self.set_rules(
            {
                name: rule
                for name, rule in self.rules.items()
                if not self._in_a_file((name, rule.service, rule.operation))
            }
            | {
                name: rule
                for name, rule in saved.rules.items()
                if saved._in_a_file((name, rule.service, rule.operation))
            }
        )
        self.grants = {}
        for (agent, *key), ask in saved.grants.items():
            self.grant(agent, [tuple(key)], ask, whole=False)

    def _in_a_file(self, bar):
        return bar[1:] in self.tools or (bar[2] is None and self.of(bar[1]))

    def _say(self, key, letter):
        tool = self.tools[key]
        tool.letter, tool.said, self.said[key] = letter, True, (letter, tool.version)
