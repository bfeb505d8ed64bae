"""Who does something, and through which door. Each action checks its actor's right itself."""

from dataclasses import dataclass
from typing import Self

from autopilot.errors import Forbidden
from autopilot.models import Identity


@dataclass(frozen=True)
class Actor:
    name: str
    door: str = ""
    is_owner: bool = False

    @classmethod
    def of(cls, identity: Identity, door: str) -> Self:
        return cls(str(identity), door, identity.is_owner)

    def __str__(self) -> str:
        return f"{self.name} ({self.door})" if self.door else self.name

    def check_owner(self) -> None:
        if not self.is_owner:
            raise Forbidden("Only the owner can do this.")


COMMAND_LINE = Actor("owner", "command line", is_owner=True)
CONSOLE = Actor("owner", "console", is_owner=True)
