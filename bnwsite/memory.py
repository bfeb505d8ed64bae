"""Garbage collection, for processes that stay running."""

import gc


def settle_memory() -> None:
    """Call once started. Each collection stops every call, and a large import would set off thousands."""
    gc.freeze()  # Modules and settings stay for good, so collections need not look at them.
    gc.set_threshold(20_000)
