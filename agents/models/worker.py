from django.db import models


class Worker(models.Model):
    """A worker process, and what it can take on. It counts for as long as it keeps showing signs of life."""

    id = models.UUIDField(primary_key=True)
    places = models.PositiveIntegerField()
    threads = models.PositiveIntegerField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.id)
