"""The work that one input may cost. It is counted in steps, so that a busy machine refuses no good input."""

import time

from autopilot.schemas.patterns import compile_pattern
from autopilot.schemas.values import Size

_BASE_STEPS = 50_000
_STEPS_PER_VALUE = 100
_MAX_STEPS = 4_000_000
_STEPS_PER_SECOND = 1_000_000  # of matching, which cannot be counted
_QUICK_SECONDS = 0.001


class Exhausted(Exception):
    """With the pattern and the text, if matching them took the last of it."""


class Allowance:
    def __init__(self, size: Size) -> None:
        self.left = self._given = _BASE_STEPS
        self.allow(size)

    def allow(self, size: Size) -> None:
        more = min(_STEPS_PER_VALUE * size.values + size.characters // 2, _MAX_STEPS - self._given)
        self._given += more
        self.left += more

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Exhausted

    def matches(self, pattern: str, text: str) -> bool:
        compiled = compile_pattern(pattern)
        if compiled is None:
            return True
        self.spend(2)
        # A thread that gives up the interpreter's lock may have to wait for it, so only a slow match does.
        is_slow, seconds = False, _QUICK_SECONDS
        while self.left > 0:
            start = time.thread_time()
            try:
                return compiled.search(text, concurrent=is_slow, timeout=seconds) is not None
            except TimeoutError:  # Its clock counts the other threads too, so some of ours may be left.
                is_slow, seconds = True, self.left / _STEPS_PER_SECOND
            except MemoryError:
                break
            finally:
                self.left -= int((time.thread_time() - start) * _STEPS_PER_SECOND)
        raise Exhausted(pattern, text)
