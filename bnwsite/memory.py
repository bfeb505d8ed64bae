"""The interpreter's settings, for processes that stay running."""

import gc
import sys


def settle_memory() -> None:
    """Call once started. Each collection stops every call, and a large import would set off thousands."""
    gc.freeze()  # Modules and settings stay for good, so collections need not look at them.
    gc.set_threshold(20_000)
    # A call lets go of the interpreter a hundred times, and waits this long for it behind a costly check.
    sys.setswitchinterval(0.0005)
