from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0003_installation")]

    operations = [
        migrations.CreateModel(
            name="Reindex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=255)),
                ("scope", models.UUIDField(null=True)),
                ("after", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                ("error", models.CharField(max_length=500, null=True)),
            ],
        ),
    ]
