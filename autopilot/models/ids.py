import re
import secrets

ID_LENGTH = 32


def new_id() -> str:
    """Unguessable, and as distinct in its first characters as in its last, so that prefixes can name it."""
    return secrets.token_hex(ID_LENGTH // 2)


def is_id(text: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", text) is not None
