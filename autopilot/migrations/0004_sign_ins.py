import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("autopilot", "0003_rules"),
    ]

    operations = [
        migrations.AddField(
            model_name="pendingsignin",
            name="sealed",
            field=models.BinaryField(default=b""),
        ),
        migrations.AddField(
            model_name="signin",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="signin",
            name="doubted_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="signin",
            name="sealed_issuer",
            field=models.BinaryField(default=b""),
        ),
        migrations.AlterField(
            model_name="signin",
            name="service",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="autopilot.service",
            ),
        ),
    ]
