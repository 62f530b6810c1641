from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0017_encrypt_secrets")]

    operations = [migrations.AddField("record", "keeper", models.UUIDField(null=True))]
