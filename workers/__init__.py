"""Celery: the app, its thin tasks, and the processes that run them."""
