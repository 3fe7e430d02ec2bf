"""Kills the process when the cloud has answered a POST to the path in the file `die-after`, before it is recorded."""

import os
import signal
from pathlib import Path

from app.resources.openstack.client import Client

_send = Client.send


def _send_and_maybe_die(self, where, method, path, *arguments, **options):
    reply, order = _send(self, where, method, path, *arguments, **options), Path("die-after")
    if method == "POST" and order.exists() and order.read_text() == path:
        order.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return reply


Client.send = _send_and_maybe_die
