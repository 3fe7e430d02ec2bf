"""The types of the block storage service."""
