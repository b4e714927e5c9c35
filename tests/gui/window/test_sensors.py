"""Several sensors in one window."""

import time
from contextlib import ExitStack

import numpy as np
import pytest
from msgspec.structs import replace

from gui.state import sensors
from monitor.client.fleet import Fleet
from monitor.transport.publisher import Publisher
from tests.monitor.cli.conftest import bandwatch  # noqa: F401
from tests.monitor.service.samples import CENTER_HZ, alert, emission, frame, picture, status


class Sensor:
    def __init__(self, publisher, name, center_hz):
        self.publisher, self.name, self.center_hz = publisher, name, center_hz
        self.run, self.seq = f"{name}-1", 0

    def send(self, *messages, **fields):
        """After a status, and with a frame."""
        for message in (status(center_hz=self.center_hz, **fields), *messages):
            self.publisher.send(replace(message, sensor=self.name, run=self.run, seq=self.seq))
            self.seq += 1
        rows = picture(np.full((100, 256), 1e-10), row_s=0.1, center_hz=self.center_hz)
        self.publisher.send_frame(replace(frame(rows), sensor=self.name, run=self.run))


@pytest.fixture
def fleet(own_user, tmp_path):
    """Two sensors that have spoken, and an address at which there is none."""
    with ExitStack() as stack:
        publishers = [stack.enter_context(Publisher([f"ipc://{tmp_path}/{number}"])) for number in range(2)]
        user = own_user([f"ipc://{tmp_path}/{number}" for number in range(3)])
        both = [Sensor(*each) for each in zip(publishers, ("roof", "<b>shed"), (CENTER_HZ, 433e6), strict=True)]
        user.clock_s = time.monotonic() + 1e6
        user.session.sensors.fleet = Fleet(clock=lambda: user.clock_s)
        for sensor in both:
            sensor.publisher.wait_for_subscriber(lambda: False)
            sensor.send(emission(1, "fm" if sensor.name == "roof" else "ook", center_hz=sensor.center_hz))
            user.until(lambda name=sensor.name: name in user.session.watches and user.session.watches[name].frame)
        yield user, *both


def rows(user):
    listing = user.window.sensor_list.list
    return [[listing.topLevelItem(row).text(column) for column in range(4)] for row in range(len(listing.things))]


def test_each_sensor_is_listed_and_choosing_one_shows_its_band(fleet):
    user, roof, shed = fleet
    page = user.window.sensor_list
    user.window.tabs.setCurrentWidget(page)
    assert rows(user) == [["<b>shed", "running", "none", "433.000 MHz"], ["roof", "running", "none", "100.000 MHz"]]
    assert page.title() == "Sensors (2 of 3 running)" and "from 1 of these" in page.missing.text()
    assert user.watch.run == roof.run and user.column(0)[0].strip() == "fm"
    user.click(page.list.viewport(), page.list.visualItemRect(page.list.topLevelItem(0)).center())
    assert user.watch.run == shed.run and user.column(0)[0].strip() == "ook"
    assert user.watch.view.low_hz < 433e6 < user.watch.view.high_hz and "on <b>shed" in user.window.status.source.text()


def test_the_alerts_of_all_are_shown_and_lead_to_their_sensor(fleet):
    user, roof, shed = fleet
    banner, alerts = user.window.banner, user.window.alert_list
    roof.send(alert(1, "unknown"))
    shed.send(alert(1, "jamming", emission=1))
    user.until(lambda: alerts.tree.topLevelItemCount() == 2)
    assert (banner.title.text(), banner.message.text()) == ("! JAMMING  +1 more", "<b>shed: Look.")
    user.click(banner.show_button)
    assert (user.watch.run, user.watch.selected, user.window.sensor_list.list.chosen) == (shed.run, 1, "<b>shed")
    user.click(banner.acknowledge_button)
    assert banner.message.text() == "roof: Look." and user.window.tabs.tabText(1) == "Alerts (1 new)"


def test_a_silent_sensor_raises_an_alert_and_its_new_run_leaves_the_others_alone(fleet):
    user, roof, shed = fleet
    shown = user.watch
    for _ in range(3):
        user.clock_s += 4
        roof.send()
        user.until(lambda: user.session.sensors.shown.heard_at == user.clock_s)
    assert "SILENT" in user.window.banner.title.text()
    assert [row[1] for row in rows(user)] == ["silent", "running"]
    shed.run, shed.seq = "shed-2", 0
    shed.send()
    user.until(lambda: rows(user)[0][1] == "running")
    assert user.watch is shown and len(user.session.watches[shed.name].emissions) == 0


def test_only_the_sensors_shown_last_keep_a_waterfall(fleet, monkeypatch):
    user, roof, shed = fleet
    monkeypatch.setattr(sensors, "MOST_WATERFALLS", 1)
    user.session.show(shed.name)
    hidden = user.session.watches[roof.name]
    roof.send()
    roof.send(alert(1, emission=1))
    user.until(lambda: hidden.alerts.raised)
    assert hidden.frame is None and user.watch.frame is not None
    user.click(user.window.banner.show_button)
    assert user.watch is hidden and hidden.selected == 1 and not hidden.view.held
    roof.send()
    user.until(lambda: hidden.frame)


def test_one_data_folder_is_refused_for_several_sensors(bandwatch):  # noqa: F811
    code, _, errors = bandwatch("gui --connect ipc://a --connect ipc://b --data-dir here")
    assert code == 2 and "folder of one sensor" in errors
