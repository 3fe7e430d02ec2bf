"""Stoker beside OpenTofu and Heat, and at scale. Keep the machine otherwise idle."""

import argparse
from pathlib import Path

from tools.bench.bare import bare
from tools.bench.database_cost import database
from tools.bench.peers import peers
from tools.bench.scale import counts, large, listings, tracking, waiting, workers
from tools.bench.start import start

PARTS = {
    part.__name__: part for part in (peers, large, counts, waiting, tracking, listings, workers, database, start, bare)
}


def main() -> None:
    parts = "\n".join(f"  {name:10}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=f"{__doc__}\n\n{parts}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("parts", nargs="*", default=["peers"], metavar="PART", help="default: peers")
    option("--runs", type=int, default=5, help="of which the median is shown; default: 5")
    option("--heat-runs", type=int, default=1, help="the same beside Heat, which needs ten minutes for each")
    option("--scale", type=int, default=1, help="multiply the size of every workload of `peers`")
    option("--chart", type=Path, default=Path("build/speed.svg"), help="default: build/speed.svg")
    option("--cluster", action="store_true", help="at scale: PostgreSQL, Redis and two workers, not `stoker up`")
    option("--members", type=int, default=1000, help="of the large group")
    option("--watch", type=int, default=300, metavar="SECONDS", help="how long to watch idle stacks; default: 300")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"unknown parts: {', '.join(unknown)}")
    for name in given.parts:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](given)


if __name__ == "__main__":
    main()
