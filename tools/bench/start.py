"""How long `stoker up` takes to start."""

import statistics
import subprocess
import sys
import tempfile
from argparse import Namespace

from tests.support.stoker import Stoker
from tools.bench.table import row
from tools.bench.workloads import Times

_IMPORT = "importing Celery, Flask and SQLAlchemy"


def _once() -> Times:
    times = Times()
    with times.of(_IMPORT):
        subprocess.run([sys.executable, "-c", "import celery, flask, sqlalchemy"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        for phase in ("a new state folder", "the same folder again"):
            stoker = Stoker(folder)
            try:
                with times.of(phase):
                    stoker.start()
            finally:
                stoker.stop()
    return times


def start(given: Namespace) -> None:
    """Until `stoker up` answers its health check."""
    runs = [_once() for _ in range(given.runs)]
    medians = {phase: statistics.median(times[phase] for times in runs) for phase in runs[0]}
    for phase, seconds in medians.items():
        row(phase, f"{seconds:.2f} s", f"{seconds / medians[_IMPORT]:.1f}x")
