"""Reading the bodies that monitoring systems send."""

from app.contract import InvalidSignal, Json


def not_firing(body: Json) -> str | None:
    """The alarm's state, if the body says that it is anything but firing. Aodh, Ceilometer and Alertmanager differ."""
    if not isinstance(body, dict | None):
        raise InvalidSignal("A signal's body must be a JSON object, or empty.")
    body = body or {}
    for key, firing in (("current", "alarm"), ("state", "alarm"), ("status", "firing")):
        if (state := body.get(key)) is not None:
            known = key != "status" or "alerts" in body or state == "resolved"
            return str(state)[:80] if known and str(state).lower() != firing else None
    return None


def describe_alarm(body: Json) -> str:
    body = body or {}
    labels = body.get("commonLabels")
    name = body.get("alarm_name") or (labels.get("alertname") if isinstance(labels, dict) else None)
    return ": ".join(str(part)[:200] for part in (name, body.get("reason")) if part) or "no details were given"
