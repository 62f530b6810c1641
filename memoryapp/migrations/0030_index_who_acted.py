"""Index who acted, so that deleting a person reads only their own activity and contexts."""

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_index_unrevoked_keys"),
        ("memoryapp", "0029_store_turns_in_less_room"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="context",
            index=models.Index(condition=models.Q(("key__isnull", False)), fields=["key"], name="contexts_by_keys"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("person__isnull", False)), fields=["person"], name="events_by_people"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(condition=models.Q(("key__isnull", False)), fields=["key"], name="events_by_keys"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("holder__isnull", False)), fields=["holder"], name="events_for_holders"
            ),
        ),
    ]
