from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("autopilot", "0009_people")]

    operations = [
        migrations.AddField("invocation", "traceparent", models.CharField(blank=True, max_length=55)),
    ]
