from django.db import models
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from accounts.models import Key, Person, Team
from memoryapp.models.base import Row
from memoryapp.models.contexts import Context


class Grant(Row):
    """Which of a person's contexts they have opened to staff, and until when. guardian's rows say to whom."""

    owner = models.ForeignKey(Person, models.CASCADE, related_name="+")
    # The owner's `sign_in_epoch` when they gave it. Deactivation raises that, which ends the grant for good.
    owner_epoch = models.PositiveIntegerField(default=0)
    context = models.ForeignKey(Context, models.CASCADE, null=True, related_name="+")
    purpose = models.CharField(max_length=64, null=True)
    # For a conversation that is not narrowed to one purpose: the granting key's purposes, if it is limited.
    purposes = models.JSONField(null=True)
    conversation = models.CharField(max_length=255, null=True)
    key = models.ForeignKey(Key, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    @property
    def holder(self) -> Person | Team:
        holders: list[Person | Team] = [row.user for row in self.people.all()]
        return holders[0] if holders else self.groups.all()[0].group.team

    @property
    def handle(self) -> str | None:
        return next((row.user.handle for row in self.people.all()), None)

    @property
    def group(self) -> str | None:
        return next((row.group.team.label for row in self.groups.all()), None)


class GrantPerson(UserObjectPermissionBase):
    content_object = models.ForeignKey(Grant, models.CASCADE, related_name="people")
    # The holder's `sign_in_epoch` when they were given it.
    epoch = models.PositiveIntegerField(default=0)


class GrantGroup(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Grant, models.CASCADE, related_name="groups")
