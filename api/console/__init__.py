"""The web console: static files at /ui, and the lean routes that they read."""
