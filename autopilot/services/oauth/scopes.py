"""The narrowest scopes that cover the shared tools."""

from collections.abc import Collection, Iterable, Sequence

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
