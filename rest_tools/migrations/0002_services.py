import re
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def move_sign_ins(apps: Any, _schema_editor: object) -> None:
    for name in ("SignIn", "PendingSignIn"):
        moved = apps.get_model("autopilot", name)
        moved.objects.bulk_create(moved(**row) for row in apps.get_model("rest_tools", name).objects.values())


def place_corrections(apps: Any, _schema_editor: object) -> None:
    """Each tool keeps its letter. A looser one reaches further services only if it was given for a hash."""
    Correction = apps.get_model("rest_tools", "Correction")
    listed = {
        (title, row["fingerprint"]): row
        for title, listing in apps.get_model("rest_tools", "StoredDocument").objects.values_list(
            "title", "listing"
        )
        for row in listing["rows"]
    }
    labelled = apps.get_model("autopilot", "AuditEntry").objects.filter(action="label")
    by_hash = {
        key
        for each in labelled
        if re.fullmatch("(sha256:)?[0-9a-f]{6,64}", each.subject.strip().lower())
        for key in each.detail["letters"]
    }
    for each in Correction.objects.all():
        if row := listed.get((each.title, each.fingerprint)):
            each.operation = row["operation"]
            each.save()
            if each.letter < row["label"]["letter"] and each.operation not in by_hash:
                each.delete()
    tools = apps.get_model("autopilot", "Capability").objects.exclude(service=None)
    for tool in tools.filter(revision__kind="tool.rest", revision__confirmed=True):
        revision = tool.revision
        Correction.objects.create(
            service=tool.service,
            operation=tool.operation,
            fingerprint=revision.config["fingerprint"],
            letter=revision.letter,
        )


class Migration(migrations.Migration):
    dependencies = [("autopilot", "0002_services"), ("rest_tools", "0001_initial")]

    operations = [
        migrations.RunPython(move_sign_ins),
        # PostgreSQL alters no table while checks of its keys are put off.
        migrations.RunPython(lambda _apps, editor: editor.connection.check_constraints()),
        migrations.DeleteModel(name="PendingSignIn"),
        migrations.DeleteModel(name="SignIn"),
        migrations.AddField(model_name="correction", name="operation", field=models.TextField(default="")),
        migrations.AddField(
            model_name="correction",
            name="service",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="autopilot.service",
            ),
        ),
        migrations.RunPython(place_corrections),
    ]
