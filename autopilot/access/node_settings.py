"""Settings that live in the database, where every process and machine of a node sees them."""

from typing import Any

from autopilot.models import Setting


def get_setting(name: str, default: Any = None) -> Any:
    return next(iter(Setting.objects.filter(name=name).values_list("value", flat=True)), default)


def put_setting(name: str, value: Any) -> None:
    """Call inside `write()`. None removes the setting."""
    if value is None:
        Setting.objects.filter(name=name).delete()
    else:
        Setting(name=name, value=value).save()
