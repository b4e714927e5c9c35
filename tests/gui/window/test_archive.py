"""Browsing the history and teaching, in a window whose engine stores."""

import json
from pathlib import Path

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QLabel, QMessageBox

from gui.panels.naming import BandDialog, NameDialog
from gui.state.preferences import Preferences
from gui.state.session import Session
from monitor import site
from monitor.schema.settings import Launch
from monitor.store import Clips
from tests.gui.window.user import User
from tests.monitor.store.sensors import NAMES, stored

UNKNOWN = Path(__file__).parents[3] / "recordings" / "unknown.sigmf-meta"
UNKNOWN_HZ = 433.724e6


@pytest.fixture(scope="module")
def storing(qapp, tmp_path_factory):
    folder, preferences = tmp_path_factory.mktemp("data"), Preferences()
    session = Session(Launch(device="cpu", data_dir=str(folder)), preferences, folder)
    yield session, preferences
    session.close()


@pytest.fixture
def user(qtbot, storing):
    """It has just played a recording with an unknown signal, with nothing taught."""
    # The session is shared, and may still have answers for the window of the test before.
    storing[0].archive._jobs.clear()
    user = User(qtbot, *storing)
    user.folder = user.session.archive.folder
    for taught in site.list_classes(user.folder):
        site.remove_class(user.folder, taught.name)
    replay_until(user, lambda label: label.startswith("? unknown-"))
    user.until(lambda: Clips(user.folder).of(user.watch.run, user.emission_near(UNKNOWN_HZ).message.id))
    return user


def replay_until(user, is_wanted):
    """The engine hears of a change within a second or so."""

    def played():
        user.open(UNKNOWN)
        user.until(lambda: user.watch.ended)
        return is_wanted(user.emission_near(UNKNOWN_HZ).label)

    user.until(played)


def history(user, page):
    user.press(Qt.Key_H, Qt.ControlModifier)
    window = user.window.commands.archive_window
    page = getattr(window, page)
    window.tabs.setCurrentWidget(page)
    user.until(lambda: window.reload() if not page.list.things and not user.session.archive._jobs else page.list.things)
    return page


def choose(user, listing, is_wanted):
    listing.setCurrentItem(listing.topLevelItem([is_wanted(each) for each in listing.things].index(True)))
    user.look()


def give_name(user, name, way=0):
    dialog = user.dialog(NameDialog)
    list(dialog.ways)[way].setChecked(True)
    user.type(dialog.name, name, enter=True)
    return dialog


def test_a_clip_is_found_kept_and_played_without_being_stored_again(user):
    page = history(user, "records")
    user.type(page.band, "433.7-433.75", enter=True)
    user.until(lambda: page.count.text() == "2 found.")
    choose(user, page.list, lambda row: row.message.state == "raised")
    user.until(lambda: page.preview.picture)
    assert page.preview.picture.low_hz < UNKNOWN_HZ < page.preview.picture.high_hz
    user.click(page.keep, page.keep.rect().topLeft() + page.keep.rect().bottomLeft() / 2)
    user.until(lambda: all(row.kept for row in page.list.things) and page.details.clip)
    assert [clip.kept for clip in Clips(user.folder).all()] == [True]

    before = stored(user.folder)
    user.new_run(lambda: user.click(page.play_button))
    user.until(lambda: user.watch.ended and user.watch.alerts.raised)
    assert stored(user.folder) == before
    user.type(page.since, "soon", enter=True)
    assert "not a time" in page.count.text()


def test_a_group_is_named_recognised_and_removed_and_its_name_stays_text(user):
    page, name = history(user, "groups"), " ".join(NAMES)
    choose(user, page.list, lambda group: group.name == user.emission_near(UNKNOWN_HZ).message.group)
    user.click(page.act_button)
    dialog = give_name(user, "fsk")
    user.until(lambda: "built-in" in dialog.complaint.text())
    give_name(user, name)
    user.until(lambda: page.list.chosen.taught == name)
    assert all(clip.kept for clip in Clips(user.folder).all())

    replay_until(user, lambda label: label == name)
    assert any(cell.endswith(name) for cell in user.column(0)) and not user.watch.alerts.raised
    user.watch.selected = user.emission_near(UNKNOWN_HZ).message.id
    page = history(user, "classes")
    choose(user, page.list, lambda taught: taught.name == name)
    user.click(page.act_button)
    question = user.dialog(QMessageBox)
    labels = [label for label in user.window.findChildren(QLabel) if name in label.text()]
    assert len(labels) >= 4 and {label.textFormat() for label in labels} == {Qt.PlainText}
    user.click(next(button for button in question.buttons() if button.text() == "Remove"))
    user.until(lambda: not page.list.things)
    assert site.list_classes(user.folder) == []


def test_one_emission_is_named_from_the_table_and_from_its_clip(user):
    emission = user.emission_near(UNKNOWN_HZ).message
    user.watch.selected = emission.id
    user.until(lambda: user.session.evidence)
    user.click(user.window.evidence.name_button)
    give_name(user, "live", way=1)
    user.until(lambda: "live is now recognised" in user.window.status.currentMessage())
    assert Clips(user.folder).of(emission.run, emission.id).kept

    page = history(user, "records")
    choose(user, page.list, lambda row: row.message == emission)
    user.until(lambda: page.details.clip)
    user.click(page.name_button)
    give_name(user, "--stored", way=1)
    user.until(lambda: "--stored is now recognised" in user.window.commands.archive_window.note.text())
    assert "--stored" in [taught.name for taught in site.list_classes(user.folder)]


def test_a_name_is_tied_to_a_band_and_taken_from_an_emitter(user):
    user.watch.selected = user.emission_near(UNKNOWN_HZ).message.id
    user.look()
    user.press(Qt.Key_F2)
    dialog = user.dialog(NameDialog)
    dialog.tied.setChecked(True)
    give_name(user, "gate")
    user.until(lambda: "gate applies from" in user.window.status.currentMessage())
    low_hz, high_hz = site.list_classes(user.folder)[0].band_hz
    assert UNKNOWN_HZ - 500e3 < low_hz < UNKNOWN_HZ < high_hz < UNKNOWN_HZ + 500e3

    replay_until(user, lambda label: label == "gate")
    user.watch.selected = user.emission_near(UNKNOWN_HZ).message.id
    user.look()
    user.window.selection.tabs.setCurrentIndex(0)
    user.click(user.window.emitter.disown_button)
    replay_until(user, lambda label: label.startswith("? unknown"))

    page = history(user, "classes")
    choose(user, page.list, lambda taught: taught.excluded == 1)
    user.click(page.band_button)
    dialog = user.dialog(BandDialog)
    user.type(dialog.band, "868", enter=True)
    assert "two edges" in dialog.complaint.text()
    user.type(dialog.band, "868 to 870", enter=True)
    user.until(lambda: page.list.chosen.band_hz == (868e6, 870e6))


def test_an_emitter_of_several_runs_is_listed_once_and_named(user):
    emitter = user.emission_near(UNKNOWN_HZ).message.emitter
    page = history(user, "emitters")
    choose(user, page.list, lambda each: each.id == emitter)
    assert page.list.chosen.count == sum(json.loads(each).get("emitter") == emitter for each in stored(user.folder))
    user.click(page.act_button)
    give_name(user, "pump", way=-1)
    replay_until(user, lambda label: label == "pump")
