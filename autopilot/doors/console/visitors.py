"""Who is signed in to the console. A page is for owners alone, unless it is marked `for_everyone`."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpRequest

from autopilot.models import Identity
from autopilot.people.actors import Actor

View = TypeVar("View", bound=Callable[..., Any])


def for_everyone(view: View) -> View:
    """For any person who is signed in. It must show each only what is theirs."""
    vars(view)["for_everyone"] = True
    return view


def visitor(request: HttpRequest) -> Identity:
    person: Identity = vars(request)["person"]
    return person


def actor(request: HttpRequest) -> Actor:
    return Actor.of(visitor(request), "console")
