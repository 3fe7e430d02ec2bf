"""The types of the compute service."""
