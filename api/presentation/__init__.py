"""Heat's wire shapes and wording. Nothing here reads the database or decides anything."""
