"""Decisions, as pure functions: what order, what change, which batch."""
