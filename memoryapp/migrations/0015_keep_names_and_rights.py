from django.db import migrations, models


def name_the_holders(apps, schema_editor):
    """Say in the activity log whom each standing grant was given to."""
    Event = apps.get_model("memoryapp", "Event")
    for model, field, column in (
        ("GrantPerson", "holder_id", "user_id"),
        ("GrantGroup", "holder_group_id", "group_id"),
    ):
        holders = apps.get_model("memoryapp", model).objects.filter(content_object_id=models.OuterRef("subject"))
        made = Event.objects.filter(models.Exists(holders), action="grant.made")
        made.update(**{field: models.Subquery(holders.values(column)[:1])})


def holder(to):
    return models.ForeignKey(to, models.SET_NULL, db_index=False, null=True, related_name="+")


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("memoryapp", "0014_wait_out_outages")]

    operations = [
        # Everyone has been shown the purposes that exist, so they stay the organisation's.
        migrations.AddField("purpose", "private", models.BooleanField(db_default=False, default=False)),
        migrations.AddField("event", "holder", holder("accounts.person")),
        migrations.AddField("event", "holder_group", holder("accounts.team")),
        migrations.RunPython(name_the_holders, migrations.RunPython.noop),
    ]
