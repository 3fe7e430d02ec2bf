"""The Celery application and its settings, for Redis and for the broker inside the process."""

import importlib
import uuid
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader

EMBEDDED_BROKER_URL = "memory://"
STEP_QUEUE = "stoker.steps"
BULK_QUEUE = "stoker.bulk"  # see app.engine.fairness
TICK_QUEUE = "stoker.ticks"

_COMMON: dict[str, Any] = {
    "task_default_queue": STEP_QUEUE,
    "task_ignore_result": True,
    "result_expires": None,
    "accept_content": ["json"],
    "worker_pool": "threads",
    "worker_disable_rate_limits": True,
    # Every task thread and request thread may publish at once. Connections are opened on demand.
    "broker_pool_limit": 256,
}

_EMBEDDED: dict[str, Any] = {
    "broker_transport": "workers.memory:Transport",
    "worker_timer": "workers.memory:Timer",
    "worker_prefetch_multiplier": 0,
}

_REDIS: dict[str, Any] = {
    "broker_transport_options": {
        # Leases and the sweep recover lost work. Emulated acks would only repeat long countdowns,
        # and kill a worker that holds one when Redis restarts.
        "ack_emulation": False,
        # A publisher gives up quickly: its request is committed, and the sweep will ring for it.
        "socket_connect_timeout": 1,
        "socket_timeout": 1,
        "max_retries": 0,
    },
    # One more try at once replaces a pooled connection that a restart of Redis broke.
    "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0, "interval_step": 0, "interval_max": 0},
    # A worker never gives up.
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_channel_error_retry": True,
    "worker_enable_prefetch_count_reduction": False,
    # This only cancels tasks with late acks, of which we have none; leaving it unset draws a warning.
    "worker_cancel_long_running_tasks_on_connection_loss": True,
}


class _Loader(BaseLoader):  # type: ignore[misc]
    """Celery's own loader imports from the current folder, where a user's `app.py` would shadow our package."""

    def import_from_cwd(self, module: str, imp: object = None, package: str | None = None) -> ModuleType:
        return importlib.import_module(module, package)

    def read_configuration(self, env: str = "") -> dict[str, Any]:
        return {}


def is_embedded(broker_url: str) -> bool:
    return broker_url.startswith(EMBEDDED_BROKER_URL)


def make_celery(broker_url: str) -> Celery:
    """An application that can publish. A Worker adds the tasks."""
    embedded = is_embedded(broker_url)
    if embedded:
        broker_url = EMBEDDED_BROKER_URL + uuid.uuid4().hex
    celery = Celery("stoker", loader=_Loader, backend="disabled", fixups=[], set_as_current=False)
    celery.conf.update(_COMMON | (_EMBEDDED if embedded else _REDIS))
    # The read and write URLs outrank a CELERY_BROKER_URL that was exported for some other program.
    celery.conf.update(broker_url=broker_url, broker_read_url=broker_url, broker_write_url=broker_url)
    return celery
