"""The orchestrator. It knows neither Flask nor Celery."""
