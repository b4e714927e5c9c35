"""The one place that wires up a sensor: its socket, its store, its metrics and its recognisers."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from monitor.config.marked import MarkedSettings
from monitor.feed import Feed
from monitor.schema.messages import Message
from monitor.schema.settings import Launch
from monitor.service.loading import load_for_service
from monitor.service.metrics import Metrics
from monitor.service.runner import Runner
from monitor.site import Site
from monitor.store.keeper import Store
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
            folder, port = launch.data_dir, launch.metrics_port
            self.store = stack.enter_context(Store(Path(folder), launch.storage)) if folder else None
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
        """A run that `stores` nothing still knows what was taught."""

        def tell(message: Message) -> None:
            if self.metrics:
                self.metrics.take(message)
            on_message(message)

        return Runner(
            feed,
            self._recognisers,
            self._settings.current(),
            self.publisher,
            store=self.store if stores else None,
            site=Site(self.store.folder, read_only=True) if self.store and not stores else None,
            on_message=tell,
            settings_now=self._settings.current,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
