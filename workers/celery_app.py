"""The Celery application and its settings, for Redis, RabbitMQ and the broker inside the process."""

import importlib
import ssl
import uuid
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader

from workers.broker import EMBEDDED_BROKER_URL, Kind, Tls, parse_broker

STEP_QUEUE = "stoker.steps"
BULK_QUEUE = "stoker.bulk"  # see app.engine.runtime.fairness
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
    "broker_transport": "workers.embedded_transport:Transport",
    "worker_timer": "workers.embedded_transport:Timer",
    "worker_prefetch_multiplier": 0,
    "worker_pool": "workers.pool:Pool",
}

_NETWORKED: dict[str, Any] = {
    # One more try at once replaces a pooled connection that a restart of the broker broke.
    "task_publish_retry_policy": {"max_retries": 1, "interval_start": 0, "interval_step": 0, "interval_max": 0},
    # A worker never gives up.
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_channel_error_retry": True,
    "worker_enable_prefetch_count_reduction": False,
    # This only cancels tasks with late acks, of which we have none; leaving it unset draws a warning.
    "worker_cancel_long_running_tasks_on_connection_loss": True,
}

_REDIS: dict[str, Any] = {
    **_NETWORKED,
    "broker_transport_options": {
        # Leases and the sweep recover lost work. Emulated acks would only repeat long countdowns,
        # and kill a worker that holds one when Redis restarts.
        "ack_emulation": False,
        # A publisher gives up quickly: its request is committed, and the sweep will publish it.
        "socket_connect_timeout": 1,
        "socket_timeout": 1,
        "max_retries": 0,
    },
}

_RABBITMQ: dict[str, Any] = {
    **_NETWORKED,
    "broker_transport": "workers.rabbitmq:Transport",
    # As on Redis, a publisher gives up quickly. It waits for no confirm, since the sweep makes up for a lost message.
    "broker_connection_timeout": 2,
    "broker_transport_options": {"read_timeout": 2, "write_timeout": 2, "max_retries": 0},
    "task_default_delivery_mode": "transient",
    # Only workers send heartbeats. Once a frozen one has missed them, the others get what it had prefetched.
    "broker_heartbeat": 10,
}

_BY_KIND = {Kind.EMBEDDED: _EMBEDDED, Kind.REDIS: _REDIS, Kind.RABBITMQ: _RABBITMQ}


class _Loader(BaseLoader):  # type: ignore[misc]
    """Celery's own loader imports from the current folder, where a user's `app.py` would shadow our package."""

    def import_from_cwd(self, module: str, imp: object = None, package: str | None = None) -> ModuleType:
        return importlib.import_module(module, package)

    def read_configuration(self, env: str = "") -> dict[str, Any]:
        return {}


def make_celery(broker_url: str) -> Celery:
    """An application that can publish. A Worker adds the tasks."""
    broker = parse_broker(broker_url)
    url = EMBEDDED_BROKER_URL + uuid.uuid4().hex if broker.kind is Kind.EMBEDDED else broker.url
    celery = Celery("stoker", loader=_Loader, backend="disabled", fixups=[], set_as_current=False)
    celery.conf.update(_COMMON | _BY_KIND[broker.kind])
    # The read and write URLs outrank a CELERY_BROKER_URL that was exported for some other program.
    celery.conf.update(broker_url=url, broker_read_url=url, broker_write_url=url)
    if broker.tls:
        celery.conf.broker_use_ssl = _ssl_options(broker.kind, broker.tls)
    return celery


def _ssl_options(kind: Kind, tls: Tls) -> dict[str, Any]:
    """Left to itself, kombu verifies nothing on either broker."""
    options = {
        "cert_reqs": ssl.CERT_REQUIRED,
        "ca_certs": tls.ca_certs,
        "certfile": tls.certfile,
        "keyfile": tls.keyfile,
    }
    if kind is Kind.RABBITMQ:
        return options | {"server_hostname": tls.hostname}
    return {f"ssl_{name}": value for name, value in options.items()} | {"ssl_check_hostname": True}
