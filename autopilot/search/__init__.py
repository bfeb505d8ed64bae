"""Finding tools by everyday words. `index` and `encoder` load NumPy, so import them only where used."""

from autopilot.search.entries import Entry, headline

__all__ = ["Entry", "headline"]
