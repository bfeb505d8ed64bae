"""The narrowest scopes that cover the shared tools."""

from collections.abc import Collection, Iterable, Sequence

from autopilot.services.oauth.client import OFFLINE_SCOPES

Choices = Sequence[Sequence[str]]


def covers(scopes: Collection[str], choices: Choices) -> bool:
    return any(all(scope in scopes for scope in choice) for choice in choices)


def narrowest_cover(tools: Iterable[Choices]) -> list[str]:
    """Each tool's narrowest choice, less the scopes that the others make needless."""
    distinct = {tuple(map(tuple, choices)) for choices in tools}
    scopes = {scope for choices in distinct for scope in choices[0]}
    for scope in sorted(scopes):
        if all(covers(scopes - {scope}, choices) for choices in distinct):
            scopes.remove(scope)
    return sorted(scopes)


def not_granted(asked: Sequence[str], granted: Sequence[str] | None) -> list[str]:
    """Microsoft answers with the last part of a scope's address, and leaves out those that open no data."""
    if granted is None:
        return []
    names = {_last_part(scope) for scope in (*granted, *OFFLINE_SCOPES, "openid", ".default")}
    return [scope for scope in asked if _last_part(scope) not in names]


def _last_part(scope: str) -> str:
    return (scope.rstrip("/").rpartition("/")[2] if "://" in scope else scope).lower()
