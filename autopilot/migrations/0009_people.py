from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def keep_notified(apps: Any, _editor: Any) -> None:
    """The owner is not told again of a request that still waits."""
    for owner in apps.get_model("autopilot", "Identity").objects.filter(role="owner"):
        told = apps.get_model("autopilot", "Invocation").objects.filter(
            state__in=("waiting", "queued"), notified=True
        )
        told.update(notified_people=f" {owner.id}")


class Migration(migrations.Migration):
    dependencies = [
        ("autopilot", "0008_embeddings"),
    ]

    operations = [
        migrations.AddField(
            model_name="identity",
            name="decides_for",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="identity",
            name="outside_account",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="identity",
            name="person",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to="autopilot.identity",
            ),
        ),
        migrations.AddField(
            model_name="invocation",
            name="notified_people",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="invocation",
            name="other_approver",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="invocation",
            name="approver_id",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="rule",
            name="other_approver",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="signin",
            name="person",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="autopilot.identity",
            ),
        ),
        migrations.RunPython(keep_notified),
        migrations.RemoveField(
            model_name="invocation",
            name="notified",
        ),
        migrations.AlterField(
            model_name="capability",
            name="audience",
            field=models.CharField(
                choices=[
                    ("grants", "Only those I grant it to"),
                    ("account", "My agents and devices"),
                    ("members", "Every person here, with their agents"),
                    ("contacts", "My agents, devices and contacts"),
                    ("anyone", "Anyone who can reach this node"),
                ],
                default="grants",
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="identity",
            name="role",
            field=models.CharField(
                choices=[
                    ("owner", "Owner"),
                    ("approver", "Approver"),
                    ("member", "Member"),
                    ("agent", "Agent"),
                    ("device", "Device"),
                    ("contact", "Contact"),
                    ("stranger", "Stranger"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="invocation",
            name="waiting_for",
            field=models.CharField(
                blank=True,
                choices=[
                    ("authorization", "a grant from the provider"),
                    ("secret", "the provider to set a secret"),
                    ("sign_in", "the provider to sign in to the API"),
                    ("credential", "its person to add a credential of their own"),
                    ("review", "the provider to review the tool"),
                    ("hourly_limit", "the hourly limit to free up"),
                    ("delivery", "the other node to confirm that it arrived"),
                    ("provider", "the provider's approval"),
                    ("slot", "a free slot"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="PersonalKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.TextField()),
                ("sealed", models.BinaryField()),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="autopilot.identity",
                    ),
                ),
                (
                    "service",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="autopilot.service"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "service", "origin"), name="one_per_origin")
                ],
            },
        ),
    ]
