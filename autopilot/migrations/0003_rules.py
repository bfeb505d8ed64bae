import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("autopilot", "0002_services"),
    ]

    operations = [
        migrations.AddField(
            model_name="capability",
            name="rules_version",
            field=models.CharField(blank=True, max_length=16),
        ),
        migrations.AddField(
            model_name="invocation",
            name="rule",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="invocation",
            name="rule_note",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="invocation",
            name="rules_version",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="invocation",
            name="verdict",
            field=models.CharField(blank=True, max_length=8),
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("service", models.CharField(max_length=64)),
                ("operation", models.TextField(blank=True)),
                ("when", models.TextField(blank=True)),
                (
                    "then",
                    models.CharField(
                        blank=True, choices=[("run", "Run"), ("ask", "Ask"), ("deny", "Deny")], max_length=8
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("expires", models.CharField(blank=True, max_length=16)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("sum", models.TextField(blank=True)),
                ("limit", models.CharField(blank=True, max_length=32)),
                ("per", models.CharField(blank=True, max_length=8)),
                ("each", models.BooleanField(default=False)),
                (
                    "holder",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="autopilot.identity",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Spending",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requester", models.CharField(max_length=32)),
                ("invocation", models.CharField(db_index=True, max_length=32)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("whole", models.BigIntegerField()),
                ("billionths", models.IntegerField()),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="autopilot.rule",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["rule", "at", "requester", "whole", "billionths"], name="spending_by_rule"
                    )
                ],
            },
        ),
    ]
