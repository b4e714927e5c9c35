"""A connection to an MQTT broker, through paho, and the names of the topics."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from monitor.core.errors import InputError
from monitor.core.text import printable

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessageInfo

ROOT = "bandwatch"
LONGEST_PAYLOAD = 1 << 20
RETRY_S = 1.0
SESSION_S = 3600
"""How long a broker is asked to keep messages for a hub that is away."""

_KEEPALIVE_S = 10
_MOST_UNACKNOWLEDGED = 20_000
_FORM = "Write it like mqtt://HOST:1883 or mqtts://USER:PASSWORD@HOST, with %40 for an @ and %2F for a / in a password."

logger = logging.getLogger(__name__)


def topic_of(sensor: str, message_type: str) -> str:
    """A name stays one level of the topic, and is no wildcard."""
    level = "".join(quote(each, safe="") if each in "/+#%" or not each.isprintable() else each for each in sensor)
    return f"{ROOT}/{level}/{message_type}"


@dataclass(frozen=True)
class Broker:
    """`discovery` is Home Assistant's prefix, or None for no discovery."""

    host: str
    port: int
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    discovery: str | None = "homeassistant"

    @property
    def name(self) -> str:
        """Its URL, with no user or password."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"mqtt{'s' if self.tls else ''}://{host}:{self.port}"


def parse_broker(url: str) -> Broker:
    """Its errors never quote the URL, which may hold a password."""
    try:
        parts = urlsplit(url.strip())
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise InputError(f"The broker's URL cannot be read. {_FORM}") from None
    if parts.scheme not in ("mqtt", "mqtts") or not host or port == 0 or parts.path.strip("/") or parts.fragment:
        raise InputError(f"The broker's URL cannot be read. {_FORM}")
    options, has_tls = dict(parse_qsl(parts.query, keep_blank_values=True)), parts.scheme == "mqtts"
    if set(options) - ({"discovery", "ca", "cert", "key"} if has_tls else {"discovery"}):
        raise InputError("After its ?, a broker's URL may have discovery= and, with mqtts://, ca=, cert= and key=.")
    prefix = options.get("discovery", "homeassistant")
    if not prefix or not prefix.isprintable() or set(prefix) & set("+#"):
        raise InputError("discovery= in the broker's URL is no topic. Give Home Assistant's prefix, or off.")
    user, password = (each and unquote(each) for each in (parts.username, parts.password))
    port = port or (8883 if has_tls else 1883)
    return Broker(host, port, user, password, _tls(options) if has_tls else None, None if prefix == "off" else prefix)


def _tls(options: dict[str, str]) -> ssl.SSLContext:
    """The broker's certificate and its name are always checked."""
    try:
        context = ssl.create_default_context(cafile=options.get("ca"))
        if "cert" in options:
            context.load_cert_chain(options["cert"], options.get("key"), password="")
    except OSError as error:
        raise InputError(
            f"Cannot read the broker's ca=, cert= or key= file: {error.strerror}. Give whole paths of PEM files."
        ) from None
    return context


class Link:
    """Connects again whenever the connection is lost. The callbacks come on another thread, and no method waits.

    Each connection starts with empty queues. What must not be lost is sent again by the caller.

    Attributes:
        connection: Counts the connections made so far. It is 0 while there is none.
        problem: Why there is none, or why a subscription was refused.
        is_subscribed: The broker has granted a subscription on this connection.
        keeps_session: Whether the broker keeps messages for this client while it is away.
    """

    def __init__(
        self,
        broker: Broker,
        on_connect: Callable[[], None],
        on_message: Callable[[str, bytes, bool], None],
        *,
        will: tuple[str, bytes] | None = None,
        takes_floods: bool = False,
        is_quiet: bool = False,
    ) -> None:
        """`on_message` gets the topic, the payload and whether it was retained.

        With `takes_floods` it speaks MQTT 5 if the broker does, which lifts the broker's limit of messages in flight.
        One that `is_quiet` logs no outage, which a second link to that broker does.
        """
        self.broker, self.connection, self.keeps_session = broker, 0, False
        self.is_subscribed = False
        self.problem: str | None = None
        self._client_id, self._will, self._is_version_5 = "", will, takes_floods
        self._log = logger.debug if is_quiet else logger.warning
        self._on_connect, self._on_message = on_connect, on_message
        self._client: Client | None = None
        self._made = 0
        self._lost, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    def start(self, client_id: str) -> None:
        self._client_id = client_id
        self._thread.start()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> "MQTTMessageInfo | None":
        """None if there is no connection, or no room."""
        if not (self.connection and (client := self._client)):
            return None
        info = client.publish(topic, payload, qos, retain)
        return None if info.rc else info

    def subscribe(self, topics: list[tuple[str, int]]) -> None:
        if client := self._client:
            client.subscribe(topics)

    def reconnect(self) -> None:
        self._lost.set()

    def close(self, timeout_s: float = 1.0) -> None:
        """Says goodbye, so that the broker does not publish the will."""
        self._closing.set()
        self._lost.set()
        if self.connection:
            self._thread.join(timeout_s)

    def _keep_connected(self) -> None:
        while True:
            self._lost.clear()
            if self._closing.is_set():
                return
            try:
                self._client = client = self._connect()
            except OSError as error:
                self._note(getattr(error, "verify_message", None) or error.strerror or str(error))
            else:
                client.loop_start()
                self._lost.wait()
                client.disconnect()
                # The thread forgets itself as it ends, which paho's own call does not expect.
                with suppress(AttributeError):
                    client.loop_stop()
                self.connection, self._client = 0, None
            self._closing.wait(RETRY_S if self.problem else RETRY_S / 10)

    def _connect(self) -> "Client":
        from paho.mqtt import client as paho
        from paho.mqtt.enums import CallbackAPIVersion
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        broker, is_clean = self.broker, not self.keeps_session
        version = paho.MQTTv5 if self._is_version_5 else paho.MQTTv311
        clean_session = None if self._is_version_5 else is_clean
        client = paho.Client(
            CallbackAPIVersion.VERSION2, self._client_id, clean_session, protocol=version, reconnect_on_failure=False
        )
        client.username_pw_set(broker.user, broker.password)
        # With a limit in flight, messages that need no acknowledgement would overtake those that do.
        client.max_inflight_messages_set(0)
        client.max_queued_messages_set(_MOST_UNACKNOWLEDGED)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.on_connect, client.on_disconnect, client.on_message = self._connected, self._disconnected, self._received
        client.on_subscribe = self._subscribed
        client.on_socket_open = lambda _, __, opened: _send_at_once(opened)
        if self._is_version_5:
            wishes = Properties(PacketTypes.CONNECT)
            wishes.ReceiveMaximum, wishes.MaximumPacketSize = 65535, 2 * LONGEST_PAYLOAD
            wishes.SessionExpiryInterval = 0 if is_clean else SESSION_S
            client.connect(broker.host, broker.port, _KEEPALIVE_S, clean_start=is_clean, properties=wishes)
        else:
            client.connect(broker.host, broker.port, _KEEPALIVE_S)
        return client

    def _connected(self, client: object, data: object, flags: object, reason: Any, properties: object) -> None:
        if reason == "Unsupported protocol version" and self._is_version_5:
            self._is_version_5 = False
        elif reason.is_failure:
            self._note(f"it answered '{reason}'")
        else:
            if self.problem:
                self._log("Connected to %s.", self.broker.name)
            self._made += 1
            self.connection, self.problem = self._made, None
            self._on_connect()

    def _disconnected(self, *details: object) -> None:
        if not self._lost.is_set():
            self._note("the connection was lost" if self.connection else "it closed the connection")
        self.connection, self.is_subscribed = 0, False
        self._lost.set()

    def _subscribed(self, client: object, data: object, number: int, reasons: list[Any], properties: object) -> None:
        refusal = next((each for each in reasons if each.is_failure), None)
        self.is_subscribed = refusal is None
        if refusal is not None:
            self.problem = f"it refused a subscription with '{refusal}'"
            logger.warning("%s: %s.", self.broker.name, self.problem)

    def _received(self, client: object, data: object, message: Any) -> None:
        with suppress(UnicodeDecodeError):
            self._on_message(message.topic, message.payload, bool(message.retain))

    def _note(self, problem: str) -> None:
        """The first cause of an outage is the one that is told."""
        if self.problem is None and not self._closing.is_set():
            self.problem = printable(problem)
            self._log("No connection to %s: %s. It is tried again each second.", self.broker.name, self.problem)


def _send_at_once(opened: Any) -> None:
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
