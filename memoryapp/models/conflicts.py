from django.db import models

from memoryapp.models.records import Record


class BothTrue(models.Model):
    """The person has said that these versions of two memories do not conflict."""

    earlier = models.ForeignKey(Record, models.CASCADE, related_name="+", db_index=False)
    earlier_version = models.PositiveIntegerField()
    later = models.ForeignKey(Record, models.CASCADE, related_name="+")
    later_version = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["earlier", "later"], name="one_answer_per_pair")]

    def __str__(self) -> str:
        return f"{self.earlier_id} and {self.later_id}"
