from django.db import models
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from accounts.models import Key, Person
from memoryapp.models.base import Row
from memoryapp.models.contexts import Context


class Grant(Row):
    """Which of a person's contexts they have opened to staff, and until when. guardian's rows say to whom."""

    owner = models.ForeignKey(Person, models.CASCADE, related_name="+")
    context = models.ForeignKey(Context, models.CASCADE, null=True, related_name="+")
    purpose = models.CharField(max_length=64, null=True)
    conversation = models.CharField(max_length=255, null=True)
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()


class GrantPerson(UserObjectPermissionBase):
    content_object = models.ForeignKey(Grant, models.CASCADE, related_name="people")


class GrantGroup(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Grant, models.CASCADE, related_name="groups")
