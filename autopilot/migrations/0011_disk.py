from typing import Any

import django.utils.timezone
from django.db import migrations, models


def move_used_keys(apps: Any, _editor: Any) -> None:
    used_key = apps.get_model("autopilot", "UsedKey")
    marks = apps.get_model("autopilot", "Setting").objects.filter(name__startswith="used:")
    rows = [used_key(mark=name.removeprefix("used:")) for name in marks.values_list("name", flat=True)]
    used_key.objects.bulk_create(rows, batch_size=300)
    marks.delete()


class Migration(migrations.Migration):
    dependencies = [("autopilot", "0010_traces")]

    operations = [
        migrations.CreateModel(
            "UsedKey",
            [
                ("mark", models.CharField(max_length=48, primary_key=True, serialize=False)),
                ("invocation", models.CharField(blank=True, max_length=32)),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField("invocation", "file_bytes", models.BigIntegerField(blank=True, null=True)),
        migrations.AddIndex(
            "invocation",
            models.Index(
                fields=["purged", "from_stranger", "finished_at"],
                condition=models.Q(finished_at__isnull=False),
                name="invocation_by_end",
            ),
        ),
        migrations.AddIndex(
            "invocation",
            models.Index(
                fields=["finished_at"],
                condition=models.Q(decided_at=None, from_stranger=True, started_at=None),
                name="invocation_in_vain",
            ),
        ),
        migrations.RunPython(move_used_keys, migrations.RunPython.noop),
    ]
