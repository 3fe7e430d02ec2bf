"""A client of the Heat v1 API, for the command line. It works against Heat too."""
