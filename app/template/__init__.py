"""The template language, as pure functions."""
