"""How long to wait before asking again."""

FIRST_SECONDS = 0.05
LONGEST_SECONDS = 10.0
GROWTH = 1.5


def poll_delay(polls: int, jitter: float) -> float:
    """The first check follows its action at once; then 0.05 s, 0.075 s ... 10 s, each less up to a fifth.

    `jitter` is in [0, 1). It keeps resources that started together from polling together.
    """
    if polls == 0:
        return 0.0
    return min(FIRST_SECONDS * GROWTH ** min(polls - 1, 50), LONGEST_SECONDS) * (1 - jitter / 5)
