"""The types that live in an OpenStack cloud."""
