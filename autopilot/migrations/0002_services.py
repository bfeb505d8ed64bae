from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def fill_tables(apps: Any, _schema_editor: object) -> None:
    """A holder who was barred from every tool of a service is barred from the service."""
    Bar, Grant, Revision, Setting, Stop = (
        apps.get_model("autopilot", name) for name in ("Bar", "Grant", "Revision", "Setting", "Stop")
    )
    barred: dict[Any, list[str]] = {}
    for grant in Grant.objects.filter(barred=True).exclude(capability__service=None):
        barred.setdefault((grant.holder_id, grant.capability.service), []).append(grant.capability.operation)
    for (holder_id, service), operations in barred.items():
        for operation in [""] if len(operations) == service.capabilities.count() else operations:
            Bar.objects.create(holder_id=holder_id, service=service.name, operation=operation)
    stops = Setting.objects.filter(name__startswith="mcp_stopped:")
    for revision in Revision.objects.filter(id__in=[each.value for each in stops]):
        Stop.objects.create(revision=revision)
    stops.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("autopilot", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Stop",
            fields=[
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="autopilot.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Bar",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("service", models.CharField(max_length=64)),
                ("operation", models.TextField(blank=True)),
                (
                    "holder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bars",
                        to="autopilot.identity",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sealed_tokens", models.BinaryField(default=b"")),
                ("scopes", models.JSONField(blank=True, default=list)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("refreshable", models.BooleanField(default=False)),
                ("client_auth", models.CharField(blank=True, max_length=32)),
                ("refusal", models.TextField(blank=True)),
                ("refused_secret", models.CharField(blank=True, max_length=64)),
                ("doubted", models.BooleanField(default=False)),
                ("turn", models.PositiveBigIntegerField(default=0)),
                ("renewing_since", models.DateTimeField(blank=True, null=True)),
                ("failure", models.TextField(blank=True)),
                (
                    "service",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="autopilot.service"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PendingSignIn",
            fields=[
                ("state_digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("redirect_uri", models.TextField()),
                ("scopes", models.JSONField(blank=True, default=list)),
                ("expires_at", models.DateTimeField()),
                (
                    "sign_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="autopilot.signin"
                    ),
                ),
            ],
        ),
        migrations.RunPython(fill_tables),
        migrations.RemoveField(
            model_name="grant",
            name="barred",
        ),
    ]
