from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rest_tools", "0002_services"),
    ]

    operations = [
        migrations.AddField(
            model_name="storeddocument",
            name="original",
            field=models.BinaryField(default=b""),
        ),
        migrations.AddField(
            model_name="storeddocument",
            name="provenance",
            field=models.JSONField(blank=True, default=dict),
        ),
    ]
