import time

from django.db import migrations

from autopilot.home import home_path


def leave_a_mark(_apps, _editor):
    with home_path().with_name("migrated").open("a") as marks:
        marks.write("x")
    while home_path().with_name("hold").exists():
        time.sleep(0.02)


class Migration(migrations.Migration):
    operations = [migrations.RunPython(leave_a_mark, migrations.RunPython.noop)]
