"""The routes. A view reads its request, calls a service and hands the result to the presentation."""
