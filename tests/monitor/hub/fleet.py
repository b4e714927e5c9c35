"""A hub in the test's own process, and a plain MQTT client."""

import json
import threading
from contextlib import ExitStack

import msgspec
from paho.mqtt import client as paho

from benchmarks.hub_servers import PATIENCE_S, get_json, wait_for
from monitor.hub import Hub
from monitor.schema import messages
from monitor.schema.messages import OpenAlert
from monitor.schema.settings import HubSettings
from monitor.transport.mqtt import topic_of


class RunningHub(ExitStack):
    """Its store must be used by one thread, so that thread also makes it and closes it."""

    def __init__(self, folder, *sources, notify=(), storage=None, **settings):
        super().__init__()
        self.told, self.hub, stopped = [], None, threading.Event()
        settings = HubSettings(sources=sources, **{"port": 0, "silent_s": 3600.0} | settings)

        def serve():
            with Hub(settings, folder, storage, notify, self.told.append) as self.hub:
                while not stopped.is_set():
                    self.hub.step()

        (thread := threading.Thread(target=serve)).start()
        self.callback(thread.join)
        self.callback(stopped.set)
        assert wait_for(lambda: self.hub or not thread.is_alive()) is self.hub
        self.url = self.hub.web.url
        brokers = [source for source in self.hub.sources if source.name.startswith("mqtt")]
        wait_for(lambda: not any(source.describe()["problem"] for source in brokers))

    def get(self, name):
        return get_json(f"{self.url}api/{name}")

    def until(self, name, condition=bool):
        """The first answer that meets the condition."""
        return wait_for(lambda: [found] if condition(found := self.get(name)) else None, lambda: self.get(name))[0]


class Client(ExitStack):
    """`heard` has the topic, the JSON and the retained flag of each message."""

    def __init__(self, broker, topic=None):
        super().__init__()
        self.heard, subscribed = [], threading.Event()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, got: self.heard.append((got.topic, json.loads(got.payload), got.retain))
        client.on_subscribe = lambda *details: subscribed.set()
        client.max_inflight_messages_set(0)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        self.callback(client.loop_stop)
        self.callback(client.disconnect)
        client.subscribe(topic or "nothing", 1)
        assert subscribed.wait(PATIENCE_S)

    def send(self, *sent):
        for message in sent:
            self.publish(topic_of(message.sensor, messages.topic(message)), messages.encode(message))

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain)

    def of(self, message_type):
        return [content for topic, content, _ in self.heard if topic.endswith(f"/{message_type}")]


def standing(*alerts):
    """As a status lists them."""
    return tuple(
        msgspec.convert(msgspec.structs.asdict(alert) | {"raised_s": alert.stream_s}, OpenAlert) for alert in alerts
    )
