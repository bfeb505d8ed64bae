"""Who does something, and through which door. Each action checks its actor's right itself."""

from dataclasses import dataclass, replace
from typing import Self

from autopilot.errors import Forbidden
from autopilot.models import Identity


@dataclass(frozen=True)
class Actor:
    name: str
    door: str = ""
    is_owner: bool = False
    identity: Identity | None = None  # None for whoever can read the node's home.

    @classmethod
    def of(cls, identity: Identity, door: str) -> Self:
        return cls(str(identity), door, identity.is_owner, identity)

    def __str__(self) -> str:
        return f"{self.name} ({self.door})" if self.door else self.name

    def check_owner(self) -> None:
        if not self.is_owner:
            raise Forbidden("Only the owner can do this.")

    def check_is(self, person_id: str | None) -> None:
        """For what is that person's own. An owner may do it for them."""
        if not (self.identity and self.identity.id == person_id):
            self.check_owner()

    def now(self) -> Self:
        """With the rights that hold inside this `write()`, which may be fewer than those at the door."""
        if self.identity is None:
            return self
        identity = Identity.objects.get(id=self.identity.id)
        if identity.is_person and not identity.token_hash:
            raise Forbidden(f"{identity} was removed from this node.")
        return replace(self, is_owner=identity.is_owner, identity=identity)


COMMAND_LINE = Actor("owner", "command line", is_owner=True)
