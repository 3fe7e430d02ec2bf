"""Printing results as they come."""


def row(label: str, *cells: str) -> None:
    print(f"{label:46}", *(f"{cell:>12}" for cell in cells), flush=True)
