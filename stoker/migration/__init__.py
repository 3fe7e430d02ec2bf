"""Moving a live stack in from Heat."""
