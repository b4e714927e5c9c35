from tests.monitor.sources.conftest import (  # noqa: F401
    module_folder,
    no_system_drivers,
    plug_in,
    radio,
    stand_in_folder,
)
