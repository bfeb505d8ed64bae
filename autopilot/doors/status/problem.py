from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    code: str
    message: str  # What is wrong, and how to mend it.
    service: str = ""  # Empty where it concerns the whole node.

    def as_json(self) -> dict[str, str | None]:
        return {"code": self.code, "message": self.message, "service": self.service or None}
