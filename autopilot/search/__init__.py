"""Finding tools by everyday words. Plain text in, ranked entries out: no database and no model."""

from autopilot.search.entries import Entry, headline
from autopilot.search.index import Index

__all__ = ["Entry", "Index", "headline"]
