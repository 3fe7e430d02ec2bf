"""The use cases that the API calls."""
