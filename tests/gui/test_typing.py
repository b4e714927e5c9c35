"""What the window's fields make of a bare number."""

from types import SimpleNamespace

import pytest
from PyQt5.QtWidgets import QWidget

from gui.panels.dialogs import RadioDialog, RawFileDialog
from gui.panels.tuner import TunerBar
from gui.state.dial import Dial
from gui.state.preferences import Preferences
from monitor.schema.control import Failed, Open, Tune
from monitor.schema.options import RadioState, SourceOptions


def test_the_tuners_fields_are_in_mhz(qtbot):
    sent = []
    session = SimpleNamespace(send=sent.append, pulse=SimpleNamespace(tuning=RadioState(sample_rate_hz=1e6)))
    qtbot.addWidget(tuner := TunerBar(session, Preferences(), Dial(session)))
    for field, text in ((tuner.center, "458"), (tuner.rate, "2.4")):
        field.setText(text)
        field.returnPressed.emit()
    assert sent == [Tune(SourceOptions(center_hz=458e6)), Tune(SourceOptions(sample_rate_hz=2.4e6))]


def radio_dialog(parent):
    dialog = RadioDialog(parent, SimpleNamespace())
    dialog.address.setText("soapy:driver=rtlsdr")
    return dialog


def file_dialog(parent):
    return RawFileDialog(parent, Failed("No rate.", request=Open("x.cu8", SourceOptions()), needs="rate"))


@pytest.mark.parametrize("make", [radio_dialog, file_dialog])
def test_a_dialogs_fields_are_in_mhz(qtbot, make):
    qtbot.addWidget(parent := QWidget())
    dialog, chosen = make(parent), []
    dialog.chosen.connect(lambda _, options: chosen.append(options))
    for field, text in ((dialog.center, "1575.42"), (dialog.rate, "2.048"), (dialog.converter_offset, "-125")):
        field.setText(text)
    dialog.swap_iq.setChecked(True)
    dialog.accept()
    assert chosen == [
        SourceOptions(center_hz=1_575_420_000, sample_rate_hz=2_048_000, converter_offset_hz=-125e6, swap_iq=True)
    ]
