"""The Stoker types, which Heat has no counterpart for."""
