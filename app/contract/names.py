"""Generated names, within a service's limit."""

USUAL_LIMIT = 255  # characters, of a name or a metadata value in most services


def shortened(name: str, limit: int = USUAL_LIMIT) -> str:
    """The end is what makes a generated name unique, so the cut is near the start, where Heat's is."""
    return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"
