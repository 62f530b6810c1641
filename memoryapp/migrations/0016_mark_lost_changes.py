from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0015_keep_names_and_rights")]

    operations = [migrations.AddField("record", "change_lost_at", models.DateTimeField(null=True))]
