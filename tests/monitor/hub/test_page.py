"""The page, in Debian's Chromium."""

import numpy as np
import pytest
from msgspec.structs import replace
from selenium.webdriver.common.by import By

from benchmarks.hub_pictures import SIZES, chromium, resize
from benchmarks.hub_sensor import Script
from benchmarks.hub_servers import wait_for
from monitor.schema.messages import Position
from monitor.service.forwarder import Forwarder
from monitor.transport.mqtt import parse_broker
from tests.monitor.hub.fleet import Client, RunningHub
from tests.monitor.service import samples

MARKUP = '<img src=x onerror="document.title=1"><b>x</b>'
# Where in the waterfall's newest row it is brightest, from 0 to 1.
BRIGHTEST = """
const canvas = document.getElementById("waterfall");
const red = canvas.getContext("2d").getImageData(0, 0, canvas.width, 1).data.filter((_, at) => at % 4 === 0);
return Math.max(...red) > 200 ? red.indexOf(Math.max(...red)) / canvas.width : null;
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


class Visitor:
    def __init__(self, browser):
        self._browser = browser

    def texts(self, selector):
        script = "return Array.from(document.querySelectorAll(arguments[0]), each => each.innerText)"
        return self._browser.execute_script(script, selector)

    def sees(self, selector, *words, count=None):
        def is_there():
            texts = self.texts(selector)
            return all(word in " ".join(texts) for word in words) and count in (None, len(texts))

        wait_for(is_there, lambda: self.texts(selector))
        assert self._browser.execute_script("return document.documentElement.scrollWidth <= visualViewport.width")
        assert not self.texts("main img, main b b")

    def find(self, selector):
        return self._browser.find_element(By.CSS_SELECTOR, selector)


@pytest.mark.parametrize("size", SIZES)
def test_a_visit(browser, tmp_path, broker, size):
    roof, odd, visitor = Script("roof"), Script(MARKUP), Visitor(browser)
    density = np.full((4, 4096), 1e-11)
    density[1, 3072] = 1e-6
    frame = replace(samples.frame(samples.picture(density)), run=roof.run.id)
    with RunningHub(tmp_path / "hub", broker.url) as hub, Client(broker) as client:
        resize(browser, size)
        browser.get(hub.url)
        visitor.sees("main", "No sensor has been heard yet.", "No alert stands.")
        client.send(odd.status())

        with Forwarder(parse_broker(broker.url), "roof", None) as sensor:
            sensor.send(roof.status(position=Position(48.2, 16.37), floor_dbfs_hz=-110.0))
            visitor.sees("#sensor-list a", "roof", MARKUP, "433.92 MHz", count=2)
            browser.execute_script("document.querySelector('#sensor-list a[href$=roof]').click()")
            visitor.sees("#facts", "48.20000, 16.37000", "-110.0 dBFS/Hz")
            # One bin of 4,096 still shows on a phone, and at its place.
            place = wait_for(lambda: sensor.send_frame(frame) or browser.execute_script(BRIGHTEST))
            assert place == pytest.approx(0.75, abs=0.01)

        client.send(roof.alert(message=MARKUP, label=MARKUP), odd.alert(power_dbfs=-45.0))
        client.send(*(roof.emission() for _ in range(110)), odd.emission(station=MARKUP, protocol=MARKUP))
        visitor.sees("#standing a", "jamming", "roof", MARKUP, count=1)
        hub.until("hub", lambda about: about["stored"] == 113)
        visitor.find("nav a[href='#incidents']").click()
        visitor.sees(".incident", "2 sensors", "-20.0 dBFS", "-45.0 dBFS", MARKUP, count=1)
        visitor.find("nav a[href='#emitters']").click()
        visitor.sees("#view-emitters tbody tr", "dmr", "emitter-7", MARKUP, count=41)

        visitor.find("nav a[href='#history']").click()
        visitor.sees("#view-history tbody tr", MARKUP, count=100)
        visitor.find("#view-history button").click()
        visitor.sees("#view-history tbody tr", count=113)
        if size == "phone":
            visitor.find("summary").click()
        visitor.find("[name=protocol]").send_keys("dmr\n")
        visitor.sees("#view-history tbody tr", "dmr", count=22)
        assert browser.title == "(2) bandwatch" and browser.get_log("browser") == []
        visitor.find("[name=since]").send_keys("yesterday\n")
        visitor.sees("#view-history", "is not a time")
    visitor.sees("#problems", "The hub has not answered since")
    browser.get("about:blank")
    browser.get_log("browser")


def test_the_token_is_asked_for_once(browser, tmp_path):
    visitor = Visitor(browser)
    with RunningHub(tmp_path, token="open sesame") as hub:
        browser.get(hub.url)
        visitor.find("[name=token]").send_keys("open sesame\n")
        visitor.sees("#standing", "No alert stands.")
        assert browser.current_url == hub.url
        browser.refresh()
        visitor.sees("#standing", "No alert stands.")
        browser.get("about:blank")
    browser.get_log("browser")
