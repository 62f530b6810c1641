from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memoryapp"
    default_auto_field = "django.db.models.BigAutoField"
