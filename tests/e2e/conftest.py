import signal

import pytest

from app.resources.local import processes_folder
from app.resources.local.runs import Runs, send


@pytest.fixture(autouse=True)
def no_strays(tmp_path):
    """Local processes outlive Stoker, and must not outlive a test that fails."""
    yield
    for folder in processes_folder(tmp_path / "state").glob("*"):
        send(Runs(folder.parent, folder.name).processes(), signal.SIGKILL)
