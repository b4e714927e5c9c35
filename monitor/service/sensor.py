"""The one place that wires up a sensor: its socket, broker, store, notifications, metrics and recognisers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from monitor.config.marked import MarkedSettings
from monitor.feed import Feed
from monitor.notify import Notifier
from monitor.schema.messages import Message
from monitor.schema.settings import Launch
from monitor.service.forwarder import Forwarder
from monitor.service.forwarding_history import publish_periods
from monitor.service.loading import load_for_service
from monitor.service.metrics import Metrics
from monitor.service.runner import Runner
from monitor.site import Site
from monitor.store.keeper import Store
from monitor.transport.mqtt import parse_broker
from monitor.transport.outlets import Outlet, Outlets
from monitor.transport.publisher import Publisher

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers


class Sensor:
    """What outlasts a run. `bandwatch run` makes one run with it, and the window's engine process any number."""

    def __init__(
        self, launch: Launch, own_endpoints: Sequence[str] = (), recognisers: "Recognisers | None" = None
    ) -> None:
        """The recognisers are loaded last, unless given, so that a port in use or a bad folder is refused at once."""
        self._settings = MarkedSettings(launch.settings, Path(launch.data_dir) if launch.data_dir else None)
        with ExitStack() as stack:
            self.publisher = stack.enter_context(Publisher([*own_endpoints, *filter(None, [launch.publish])]))
            folder, port = Path(launch.data_dir) if launch.data_dir else None, launch.metrics_port
            self._notifier = stack.enter_context(Notifier(launch.notify))
            self._outlet: Outlet = self.publisher
            # The forwarder closes after the store, so that it can send on the last records.
            if launch.mqtt:
                forwarder = stack.enter_context(Forwarder(parse_broker(launch.mqtt), launch.settings.sensor, folder))
                self._outlet = Outlets(self.publisher, forwarder)
            self.store = stack.enter_context(Store(folder, launch.storage)) if folder else None
            if self.store:
                self.store.writer.on_put = partial(publish_periods, self.publisher)
            self.metrics = None if port is None else stack.enter_context(Metrics(port, self.store))
            self._recognisers = recognisers or load_for_service(launch.device, launch.models)
            self._stack = stack.pop_all()

    def start_run(
        self,
        feed: Feed,
        *,
        stores: bool = True,
        on_message: Callable[[Message], None] = lambda message: None,
    ) -> Runner:
        """A run that `stores` nothing still knows what was taught. It tells no broker and no person."""

        def tell(message: Message) -> None:
            if self.metrics:
                self.metrics.take(message)
            if stores:
                self._notifier.take(message)
            on_message(message)

        return Runner(
            feed,
            self._recognisers,
            self._settings.current(),
            self._outlet if stores else self.publisher,
            store=self.store if stores else None,
            site=Site(self.store.folder, read_only=True) if self.store and not stores else None,
            on_message=tell,
            settings_now=self._settings.current,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
