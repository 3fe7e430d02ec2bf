"""Bodies with the keys that Aodh's HTTP notifier and Alertmanager's webhook (version 4) send."""


def aodh(current="alarm"):
    return {
        "alarm_name": "cpu_high",
        "alarm_id": "5d3c1f0e-7a52-4b0c-9f39-0c8f6a1d2e44",
        "severity": "low",
        "previous": "ok" if current == "alarm" else "alarm",
        "current": current,
        "reason": f"Transition to {current}",
        "reason_data": {"type": "threshold", "disposition": "outside", "count": 3, "most_recent": 91.5},
    }


def alertmanager(status="firing"):
    labels = {"alertname": "HighLoad", "job": "web"}
    alert = {
        "status": status,
        "labels": labels,
        "annotations": {"summary": "The load is high"},
        "startsAt": "2027-01-04T08:00:00.000Z",
        "endsAt": "0001-01-01T00:00:00Z" if status == "firing" else "2027-01-04T08:05:00.000Z",
        "generatorURL": "http://prometheus.example.test/graph",
        "fingerprint": "0123456789abcdef",
    }
    return {
        "version": "4",
        "groupKey": '{}:{alertname="HighLoad"}',
        "truncatedAlerts": 0,
        "status": status,
        "receiver": "stoker",
        "groupLabels": {"alertname": "HighLoad"},
        "commonLabels": labels,
        "commonAnnotations": alert["annotations"],
        "externalURL": "http://alertmanager.example.test",
        "alerts": [alert],
    }
