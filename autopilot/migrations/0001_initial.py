import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import autopilot.models.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=128)),
                ("action", models.CharField(max_length=64)),
                ("subject", models.TextField()),
                ("detail", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.CreateModel(
            name="Capability",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=autopilot.models.ids.new_id, max_length=32, primary_key=True, serialize=False
                    ),
                ),
                ("operation", models.TextField()),
                ("tool", models.CharField(db_index=True, max_length=64)),
                ("tags", models.JSONField(blank=True, default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "mode",
                    models.CharField(
                        choices=[("manual", "Manual"), ("ask", "Ask"), ("auto", "Auto")],
                        default="manual",
                        max_length=8,
                    ),
                ),
                ("auto_up_to", models.CharField(blank=True, max_length=1)),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("grants", "Only those I grant it to"),
                            ("account", "My agents and devices"),
                            ("contacts", "My agents, devices and contacts"),
                            ("anyone", "Anyone who can reach this node"),
                        ],
                        default="grants",
                        max_length=8,
                    ),
                ),
                ("max_concurrent", models.PositiveIntegerField(default=16)),
                ("max_per_hour", models.PositiveIntegerField(default=3600)),
                ("max_total_per_hour", models.PositiveIntegerField(blank=True, null=True)),
                ("timeout", models.FloatField(default=60)),
                ("expires_after", models.PositiveIntegerField(blank=True, null=True)),
            ],
            options={
                "verbose_name_plural": "capabilities",
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("owner", "Owner"),
                            ("agent", "Agent"),
                            ("device", "Device"),
                            ("contact", "Contact"),
                            ("stranger", "Stranger"),
                        ],
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("card", models.TextField()),
                ("signing_key", models.CharField(max_length=43)),
                ("sealing_key", models.CharField(max_length=43)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed_at", models.DateTimeField(blank=True, null=True)),
                ("token_hash", models.CharField(max_length=64, null=True, unique=True)),
                ("sealed_keys", models.BinaryField(default=b"")),
                (
                    "tool_list",
                    models.CharField(
                        choices=[
                            ("auto", "Native tools while they fit, else search"),
                            ("native", "Always native tools"),
                            ("search", "Always search"),
                        ],
                        default="auto",
                        max_length=8,
                    ),
                ),
                ("may_use_contacts", models.BooleanField(default=False)),
                ("url", models.TextField(blank=True)),
                ("allow_private_network", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name_plural": "identities",
            },
        ),
        migrations.CreateModel(
            name="Service",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("kind", models.CharField(max_length=32)),
                ("settings", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Setting",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("value", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", models.CharField(max_length=32)),
                ("summary", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("letter", models.CharField(max_length=1)),
                ("marker", models.CharField(max_length=8)),
                ("evidence", models.CharField(max_length=16)),
                ("destructive", models.BooleanField()),
                ("confirmed", models.BooleanField()),
                ("descriptor", models.TextField()),
                ("input_schema", models.TextField()),
                ("letter_reason", models.TextField(blank=True)),
                ("config", models.JSONField()),
                (
                    "capability",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="autopilot.capability",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="capability",
            name="revision",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="autopilot.revision"
            ),
        ),
        migrations.AddField(
            model_name="capability",
            name="service",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="capabilities",
                to="autopilot.service",
            ),
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("envelope", models.TextField(blank=True)),
                ("by_hand", models.BooleanField(default=False)),
                ("ask", models.BooleanField(default=False)),
                ("granted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revocation", models.TextField(blank=True)),
                ("barred", models.BooleanField(default=False)),
                (
                    "capability",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="autopilot.capability",
                    ),
                ),
                (
                    "holder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="autopilot.identity",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("capability", "holder"), name="one_per_holder")
                ],
            },
        ),
        migrations.CreateModel(
            name="Invocation",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=autopilot.models.ids.new_id, max_length=32, primary_key=True, serialize=False
                    ),
                ),
                ("tool", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "waiting_for",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("authorization", "a grant from the provider"),
                            ("secret", "the provider to set a secret"),
                            ("sign_in", "the provider to sign in to the API"),
                            ("review", "the provider to review the tool"),
                            ("hourly_limit", "the hourly limit to free up"),
                            ("delivery", "the other node to confirm that it arrived"),
                            ("provider", "the provider's approval"),
                            ("slot", "a free slot"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("remote_capability", models.CharField(blank=True, max_length=64)),
                ("remote_descriptor", models.TextField(blank=True)),
                ("idempotency_key", models.CharField(blank=True, max_length=255, null=True)),
                ("request_digest", models.CharField(max_length=64)),
                ("joinable", models.BooleanField(default=False)),
                ("notified", models.BooleanField(default=False)),
                ("resent", models.BooleanField(default=False)),
                ("from_stranger", models.BooleanField(default=False)),
                ("approved_revision", models.CharField(blank=True, max_length=64)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decided_by", models.CharField(blank=True, max_length=64)),
                ("turn", models.PositiveBigIntegerField(blank=True, null=True)),
                ("heartbeats", models.PositiveIntegerField(default=0)),
                ("error_code", models.CharField(blank=True, max_length=64)),
                ("media_type", models.CharField(blank=True, max_length=128)),
                ("purged", models.BooleanField(default=False)),
                ("envelope", models.TextField()),
                ("grant", models.TextField(blank=True)),
                ("result", models.TextField(blank=True)),
                ("sealed_input", models.BinaryField(default=b"")),
                ("sealed_answer", models.BinaryField(default=b"")),
                (
                    "capability",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="invocations",
                        to="autopilot.capability",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="autopilot.identity",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="invocations",
                        to="autopilot.identity",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="autopilot.revision",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state", "capability"], name="invocation_by_state"),
                    models.Index(fields=["capability", "requester", "turn"], name="invocation_by_turn"),
                    models.Index(fields=["capability", "started_at"], name="invocation_by_start"),
                    models.Index(fields=["request_digest", "created_at"], name="invocation_by_request"),
                    models.Index(fields=["created_at"], name="invocation_by_age"),
                    models.Index(
                        condition=models.Q(("error_code__gt", "")),
                        fields=["state", "created_at"],
                        name="invocation_by_error",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("idempotency_key__isnull", False)),
                        fields=("idempotency_key", "requester"),
                        name="one_per_idempotency_key",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("result", ""), ("state__in", ("waiting", "queued", "running"))),
                            models.Q(
                                models.Q(("state__in", ("waiting", "queued", "running")), _negated=True),
                                models.Q(("result", ""), _negated=True),
                            ),
                            _connector="OR",
                        ),
                        name="finished_means_signed",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="capability",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_at", None)), fields=("tool",), name="one_per_tool"
            ),
        ),
        migrations.AddConstraint(
            model_name="capability",
            constraint=models.UniqueConstraint(fields=("service", "operation"), name="one_per_operation"),
        ),
    ]
