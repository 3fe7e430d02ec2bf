"""The types of the network service."""
