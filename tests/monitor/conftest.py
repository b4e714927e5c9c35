from dataclasses import dataclass

import pytest

from monitor.offline import analyze_samples, ended
from monitor.schema.messages import Alert


@dataclass
class Heard:
    messages: list

    @property
    def emissions(self):
        return ended(self.messages)

    @property
    def alerts(self):
        return [message for message in self.messages if isinstance(message, Alert) and message.state == "raised"]

    @property
    def kinds(self):
        return [alert.kind for alert in self.alerts]


@pytest.fixture(scope="session")
def hear(recognisers):
    """Runs the engine over an `Air`."""
    return lambda air, **more: Heard(analyze_samples(air.samples, air.rate, recognisers, **more))
