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


@dataclass
class Model:
    tools: dict = field(default_factory=dict)  # By (service, operation).
    said: dict = field(default_factory=dict)  # By the same: (letter, version).
    tightened: dict = field(default_factory=dict)  # For the whole document, by operation and then version.
    grants: dict = field(default_factory=dict)  # By (agent, service, operation): whether it always asks.
    held: set = field(default_factory=set)  # Those that always ask, which outlasts the grant.
    bars: set = field(default_factory=set)  # (agent, service, operation or None)

    def fate(self, agent, service, operation):
        """Of a call made now: ends, waits (for a grant), asks or runs."""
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

    def restore(self, saved):
        """As `apply --prune` of what was exported then."""
        self.tools = saved.tools
        self.remove([])
        self.said = {key: (tool.letter, tool.version) for key, tool in self.tools.items() if tool.said}
        self.bars = {bar for bar in self.bars if not self._in_a_file(bar)} | set(
            filter(saved._in_a_file, saved.bars)
        )
        self.grants = {}
        for (agent, *key), ask in saved.grants.items():
            self.grant(agent, [tuple(key)], ask, whole=False)

    def _in_a_file(self, bar):
        return bar[1:] in self.tools or (bar[2] is None and self.of(bar[1]))

    def _say(self, key, letter):
        tool = self.tools[key]
        tool.letter, tool.said, self.said[key] = letter, True, (letter, tool.version)
