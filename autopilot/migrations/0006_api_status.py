from typing import Any

from django.db import migrations, models
from django.utils import timezone


def mark_unread(apps: Any, _editor: Any) -> None:
    """The statuses of stored calls are sealed. The running node reads them, a batch at a time."""
    if apps.get_model("autopilot", "Invocation").objects.exists():
        setting = apps.get_model("autopilot", "Setting")
        setting(name="statuses_unread_until", value=timezone.now().isoformat()).save()


class Migration(migrations.Migration):
    dependencies = [("autopilot", "0005_clients")]

    operations = [
        migrations.AddField("invocation", "status", models.PositiveSmallIntegerField(blank=True, null=True)),
        migrations.AddField("invocation", "answered_error", models.BooleanField(blank=True, null=True)),
        migrations.AddIndex(
            "invocation",
            models.Index(
                condition=models.Q(("answered_error", True)),
                fields=["created_at"],
                name="invocation_by_api_error",
            ),
        ),
        migrations.RunPython(mark_unread, migrations.RunPython.noop),
    ]
