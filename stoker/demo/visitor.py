"""A visitor who keeps asking every server for its version, as a witness that Stoker has no part in."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import urllib3

_PAUSE_SECONDS = 0.05


def serving(urls: Sequence[str]) -> Counter[str]:
    """How many servers answer with each version."""
    versions: Counter[str] = Counter()
    with urllib3.PoolManager(retries=False, timeout=5) as pool:
        for url in urls:
            try:
                answer = pool.request("GET", url)
            except urllib3.exceptions.HTTPError:
                continue
            if answer.status == 200 and answer.data:
                versions[answer.data.decode(errors="replace").strip()] += 1
    return versions


@contextmanager
def visiting(urls: Sequence[str]) -> Iterator[list[Counter[str]]]:
    """Gives the rounds of visits, from one before the block to one after it."""
    rounds, done = [serving(urls)], threading.Event()

    def visit() -> None:
        while not done.wait(_PAUSE_SECONDS):
            rounds.append(serving(urls))

    visitor = threading.Thread(target=visit, name="visitor", daemon=True)
    visitor.start()
    try:
        yield rounds
    finally:
        done.set()
        visitor.join()
    rounds.append(serving(urls))
