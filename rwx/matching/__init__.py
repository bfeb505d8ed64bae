"""Label a live call from its method and URL, with sidecars in place of documents."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Literal, NamedTuple

from rwx.errors import RwxError
from rwx.facts import Facts
from rwx.matching.paths import Segments, call_url, decoded, key_path, lax_readings, request_key, split
from rwx.matching.routes import Route, best_of
from rwx.matching.sidecar import Sidecar, site_of
from rwx.rules import apply_rules
from rwx.urls import registered_domain
from rwx.verdict import Letter, Marker, Verdict
from rwx.words import MAX_TEXT

__all__ = ["Match", "Matcher", "matcher_from", "request_key"]

_MAX_LABELS = 127  # in a DNS name
_LETTER = attrgetter("letter")


class Match(NamedTuple):
    key: str
    letter: Letter
    marker: Marker
    source: Literal["spec", "request"]
    """Whether a sidecar documents the call, or the label comes from its method and path alone."""

    tie: bool
    """Several operations or sidecars fitted equally well, and the tightest was taken."""


class _Mount(NamedTuple):
    """One sidecar's routes under one base path."""

    position: int
    base: Segments


class Matcher:
    def __init__(self, sidecars: Sequence[Sidecar]) -> None:
        self._sidecars = sidecars
        self._by_site: dict[str, list[_Mount]] = {}
        self._by_suffix: dict[str, list[_Mount]] = {}
        for position, sidecar in enumerate(sidecars):
            for table, servers in ((self._by_site, sidecar.servers), (self._by_suffix, sidecar.templates)):
                for site, base in servers:
                    table.setdefault(site, []).append(_Mount(position, base))

    def match(self, method: str, url: str) -> Match:
        """Raises RwxError only for a URL that is not http or https."""
        parsed = call_url(url)
        method, host, path = method.upper(), parsed.host, parsed.pathname
        mounts, strangers = self._mounts(site_of(host))
        segments = split(path)
        readings = [segments, decoded(segments)] if "%" in path else [segments]
        lax = lax_readings(path) if "%" in path or ";" in path else []

        best = self._documented(mounts, method, readings)
        if best is None:
            paths = [key_path(reading) for reading in readings + lax]
            verdict = max([_by_rules(method, each[-MAX_TEXT:]) for each in paths], key=_LETTER)
            best = Match(f"{host}.{method} {paths[0]}", verdict.letter, verdict.marker, "request", False)

        # What only some servers would do with the call may tighten its letter, and never loosens it.
        if lax:
            other = self._documented(mounts, method, lax)
            if other and other.letter == best.letter and best.source == "request":
                best = other
            best = _tighter(best, other)
        if method == "HEAD" and best.source == "request":
            best = _tighter(best, self._documented(mounts, "GET", readings + lax))
        if strangers:
            best = _tighter(best, self._documented(strangers, method, readings + lax))
        return best

    def _mounts(self, site: str) -> tuple[list[_Mount], list[_Mount]]:
        """The mounts that claim a site, and those whose template spans other owners' domains."""
        mounts = self._by_site.get(site, [])
        strangers: list[_Mount] = []
        if self._by_suffix and site.count(".") < _MAX_LABELS:
            suffix = site
            while suffix := suffix.partition(".")[2]:
                if found := self._by_suffix.get(suffix):
                    if _same_owner(site, suffix):
                        mounts = mounts + found
                    else:
                        strangers += found
        return mounts, strangers

    def _documented(self, mounts: list[_Mount], method: str, readings: list[Segments]) -> Match | None:
        matches: dict[tuple[int, str], Match] = {}
        for segments in readings:
            fitting: dict[int, list[Route]] = {}
            for position, base in mounts:
                if segments[: len(base)] == base and (
                    routes := self._sidecars[position].routes.fitting(method, segments[len(base) :])
                ):
                    fitting.setdefault(position, []).extend(routes)
            for position, routes in fitting.items():
                route, tie = best_of(routes) if len(routes) > 1 else (routes[0], False)
                letter, marker = self._sidecars[position].gate[route.key]
                matches[position, route.key] = Match(route.key, letter, marker, "spec", tie)
        if len(matches) < 2:
            return next(iter(matches.values()), None)
        earliest_first = (matches[place] for place in sorted(matches))
        return max(earliest_first, key=_LETTER)._replace(tie=True)


def matcher_from(sidecars: Iterable[object], names: Sequence[str] = ()) -> Matcher:
    """A matcher over parsed sidecars. A bad one raises RwxError, which calls it by its entry in `names`."""
    if isinstance(sidecars, dict | str):
        raise RwxError("Pass a list of parsed sidecars.", code="bad_sidecar")
    return Matcher(
        [
            Sidecar(parsed, names[index] if names else f"Sidecar {index + 1}")
            for index, parsed in enumerate(sidecars)
        ]
    )


def _tighter(best: Match, other: Match | None) -> Match:
    return other if other and other.letter > best.letter else best


@lru_cache(maxsize=4096)
def _by_rules(method: str, path: str) -> Verdict:
    return apply_rules(Facts(method, path)).verdict


@lru_cache(maxsize=4096)
def _same_owner(site: str, suffix: str) -> bool:
    """False where a public suffix lies between the two, as for `stranger.github.io` under `github.io`."""
    domain = registered_domain(site.partition(":")[0])
    return domain is not None and len(domain) <= len(suffix.partition(":")[0])
