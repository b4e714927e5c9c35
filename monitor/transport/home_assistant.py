"""The retained messages by which Home Assistant finds a sensor. Its entities all read the sensor's `status`."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import get_args

from monitor.schema.messages import AlertKind
from monitor.transport.mqtt import topic_of

PRESENCE = "presence"

_ANY = "{{ 'ON' if value_json.open_alerts else 'OFF' }}"
_OF_KIND = "{{ 'ON' if value_json.open_alerts | selectattr('kind', 'eq', '%s') | list else 'OFF' }}"
_NUMBERS = {
    "noise_floor": ("Noise floor", "value_json.floor_dbfs_hz", {"unit_of_measurement": "dBFS/Hz"}),
    "standing_alerts": ("Standing alerts", "value_json.open_alerts | length", {}),
}


def discovery(prefix: str, sensor: str) -> Iterator[tuple[str, bytes]]:
    """Each entity's topic and configuration."""
    # An id may hold only these characters, and two names must not give the same one.
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", sensor)
    node = f"bandwatch_{plain}" + ("" if plain == sensor else f"_{hashlib.sha256(sensor.encode()).hexdigest()[:6]}")
    shared = {
        "state_topic": topic_of(sensor, "status"),
        "availability_topic": topic_of(sensor, PRESENCE),
        "availability_template": "{{ 'online' if value_json.state == 'online' else 'offline' }}",
        "device": {"identifiers": [node], "name": f"bandwatch {sensor}", "model": "bandwatch"},
    }
    for component, key, config in _entities():
        whole = config | shared | {"unique_id": f"{node}_{key}"}
        yield f"{prefix}/{component}/{node}/{key}/config", json.dumps(whole).encode()


def _entities() -> Iterator[tuple[str, str, dict[str, object]]]:
    yield "binary_sensor", "alert", {"name": "Any alert", "device_class": "problem", "value_template": _ANY}
    for kind in get_args(AlertKind):
        if kind != "silent":
            config = {"name": kind.capitalize(), "device_class": "problem", "value_template": _OF_KIND % kind}
            yield "binary_sensor", kind, config
    yield "sensor", "state", {"name": "State", "value_template": "{{ value_json.state }}"}
    for key, (name, value, more) in _NUMBERS.items():
        yield (
            "sensor",
            key,
            {"name": name, "state_class": "measurement", "value_template": f"{{{{ {value} }}}}", **more},
        )
