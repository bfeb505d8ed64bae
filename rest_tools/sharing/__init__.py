"""Sharing operations of a stored document as tools."""

from autopilot.options import Settings
from autopilot.people.actors import Actor
from autopilot.setup.plans import Action
from autopilot.setup.services import share_tools
from rest_tools.documents.store import load_document
from rest_tools.models import StoredDocument
from rest_tools.sharing.planning import Planner
from rest_tools.sharing.selection import Selection

__all__ = ["Selection", "share"]


def share(stored: StoredDocument, selection: Selection, given: Settings, *, by: Actor) -> Action:
    """An operation asked for by name must be shareable. One chosen in bulk may be skipped."""
    by.check_owner()
    planner = Planner(stored, load_document(stored.hash), given)
    planner.offering(selection)  # Calls wait while a transaction is open, so the slow part is done before it.
    return share_tools(lambda: planner.offering(selection), given, by=by)
