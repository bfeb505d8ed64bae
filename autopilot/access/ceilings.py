"""The most that an agent may use: named services, and a highest letter. No grant or audience lifts that.

Both are compared at each call, so they hold for tools that are shared or relabelled later.
"""

from django.db.models import Q

from autopilot.models import Capability, Identity, Revision
from autopilot.models.capabilities import LETTERS

_READS = Q(revision__letter="r") & (Q(revision__confirmed=True) | ~Q(revision__marker="loose"))
_UP_TO = {"r": _READS, "w": Q(revision__letter__in=("r", "w"))}


def counted_letter(revision: Revision) -> str:
    """An r that is in doubt counts as w."""
    return "w" if revision.letter == "r" and not revision.letter_is_certain else revision.letter


def is_under_ceiling(tool: Capability, holder: Identity) -> bool:
    if holder.up_to and LETTERS.index(counted_letter(tool.revision)) > LETTERS.index(holder.up_to):
        return False
    return not holder.services or str(tool.service) in holder.services


def under_ceiling(holder: Identity) -> Q:
    """The same, as a filter of capabilities."""
    return _UP_TO.get(holder.up_to, Q()) & (Q(service__name__in=holder.services) if holder.services else Q())
