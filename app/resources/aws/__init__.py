"""The AWS types."""
