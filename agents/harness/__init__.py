"""The agent loop, in plain Python. It knows nothing of Django, Celery or any provider."""
