import uuid
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import Group, PermissionsMixin
from django.db import models
from django.db.models import Q
from django.utils import timezone as clock
from django.utils.crypto import salted_hmac


class Role(models.TextChoices):
    MEMBER = "member"
    STAFF = "staff"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class KeyKind(models.TextChoices):
    PERSON = "person"
    APP = "app"
    AGENT = "agent"
    SOURCE = "source"


class Tenant(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    slug = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return self.slug


class Team(Group):
    """A tenant's group. The inherited `name` is unique across tenants, so it holds an id and `label` the name."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    label = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "label"], name="one_team_per_label")]

    def __str__(self) -> str:
        return self.label


class Person(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    handle = models.CharField(max_length=255)
    email = models.EmailField(blank=True, default="")
    role = models.CharField(max_length=16, choices=Role, default=Role.MEMBER)
    guest = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    timezone = models.CharField(max_length=64, default="UTC")
    recall_paused = models.BooleanField(default=False)
    capture_paused = models.BooleanField(default=False)
    # Raised on deactivation, so that bringing someone back does not bring their old sign-ins back.
    sign_in_epoch = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "id"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "handle"], name="one_person_per_handle"),
            models.UniqueConstraint(fields=["email"], condition=~Q(email=""), name="one_person_per_email"),
            models.CheckConstraint(condition=Q(guest=False) | Q(role="member"), name="guests_are_members"),
        ]

    def __str__(self) -> str:
        return self.handle

    def get_session_auth_hash(self) -> str:
        return salted_hmac("wellkept.session", f"{self.sign_in_epoch}:{self.password}", algorithm="sha256").hexdigest()


class Key(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=KeyKind)
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="keys")
    made_by = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    maker = models.ForeignKey("self", models.SET_NULL, null=True, related_name="made")
    purposes = models.JSONField(null=True)
    default_purpose = models.CharField(max_length=64, null=True)
    policies = models.JSONField(default=list)
    trusted = models.BooleanField(default=False)
    erase_across_people = models.BooleanField(default=False, db_default=False)
    # Set by an admin: the key may use the chat proxy, and an app key's person comes from this place.
    proxy = models.CharField(max_length=16, null=True)
    rate_limit = models.PositiveIntegerField(null=True)
    rate_minute = models.BigIntegerField(default=0)
    rate_used = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["hint"], condition=Q(revoked_at=None), name="unrevoked_keys")]
        constraints = [
            models.CheckConstraint(
                condition=Q(kind__in=["person", "agent"], person__isnull=False)
                | Q(kind__in=["app", "source"], person__isnull=True),
                name="key_kind_matches_person",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} key {self.id}"


class SignInLink(models.Model):
    """A single-use way in. With no person it sets up the first admin; with a key it is an application's panel link."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    digest = models.CharField(max_length=64, unique=True)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    key = models.ForeignKey(Key, models.CASCADE, null=True, related_name="+")
    purposes = models.JSONField(null=True)
    return_url = models.CharField(max_length=2000, null=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link {self.id}"
