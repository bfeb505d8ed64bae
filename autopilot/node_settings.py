"""Settings that live in the database, where every process and machine of a node sees them."""

from typing import Any

from autopilot.models import Setting
from autopilot.queries import compiled

_value_of = compiled(lambda name: Setting.objects.filter(name=name).values_list("value"))


def get_setting(name: str, default: Any = None) -> Any:
    return next((value for [value] in _value_of(name)), default)


def put_setting(name: str, value: Any) -> None:
    """Call inside `write()`. None removes the setting."""
    if value is None:
        Setting.objects.filter(name=name).delete()
    else:
        Setting(name=name, value=value).save()
