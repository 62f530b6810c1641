from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryapp", "0007_link_versions_to_contexts")]

    operations = [migrations.AddField("revision", "judge_score", models.FloatField(null=True))]
