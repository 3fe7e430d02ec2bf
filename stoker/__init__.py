"""The front door: the command line, process wiring and the plug-in SDK."""
