"""The database: tables, named queries and migrations."""
