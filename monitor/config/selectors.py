"""The sections that select emissions: protected bands, spurs, allowed signals, rules and new emitters."""

from typing import Any

from monitor.config import keys
from monitor.config.table import Key, Table
from monitor.schema.emitter_names import checked_emitter
from monitor.schema.settings import Band, NewEmitterRule, Selector

_PLACES = ("band", "frequency", "offset")
_SPUR_WIDTH_HZ = 10e3


def _read(table: Table, known: dict[str, Key], usual_width_hz: float | None) -> dict[str, Any]:
    """The fields of a Selector. Of the band in radio frequencies and the one in offsets, at most one is given."""
    table.only(known, outer=keys.TOP)
    given = [key for key in _PLACES if key in table.values]
    if len(given) > 1:
        table.fail(given[1], f"It cannot go with {given[0]}. Keep one of the two.")
    fields = table.read(known)
    frequency_hz, offset_hz, width_hz = fields.pop("frequency_hz"), fields.pop("offset_hz", 0), fields.pop("width_hz")
    if given in ([], ["band"]):
        if width_hz is not None:
            table.fail("width", "It is the width around a frequency. Add frequency, or remove it.")
        return fields
    if (width_hz := width_hz or usual_width_hz) is None:
        table.fail("width", f'It is missing. Say how wide the band around {given[0]} is, such as "200 kHz".')
    field, middle_hz = ("offsets_hz", offset_hz) if frequency_hz is None else ("band_hz", frequency_hz)
    return fields | {field: (middle_hz - width_hz / 2, middle_hz + width_hz / 2)}


def _conditions(table: Table, known: dict[str, Key], usual_width_hz: float | None) -> dict[str, Any]:
    fields = _read(table, known, usual_width_hz)
    for quantity in ("power_dbfs", "power_dbm", "duration_s", "bandwidth_hz"):
        least, most, key = fields.get(f"min_{quantity}"), fields.get(f"max_{quantity}"), quantity.removesuffix("_hz")
        if least is not None and most is not None and least > most:
            table.fail(f"min_{key}", f"It is above max_{key}, so nothing can match. Swap the two.")
    return fields | {
        "name": fields["name"] or table.name,
        "protocols": tuple(name.lower() for name in fields.get("protocols", ())),
        "emitters": table.checked("emitter", lambda: tuple(map(checked_emitter, fields.get("emitters", ())))),
    }


def selector(table: Table, known: dict[str, Key] = keys.SELECTOR, usual_width_hz: float | None = None) -> Selector:
    made = Selector(**_conditions(table, known, usual_width_hz))
    if made == Selector(name=made.name):
        table.fail("", "It would match every signal. Give it a band, a label, a level or a duration.")
    return made


def new_emitter_rule(table: Table) -> NewEmitterRule:
    fields = _conditions(table, keys.NEW_EMITTER, None)
    if fields["learn_s"] is None:
        table.fail("learn_s", 'It is missing. Say how long to learn who is there already, such as "1 h".')
    return NewEmitterRule(**fields)


def protected_band(table: Table) -> Band:
    band_hz: Band | None = _read(table, keys.PLACE, None)["band_hz"]
    return band_hz or table.fail("band", 'It is missing. Give one, such as "433.05 to 434.79 MHz".')


def spur(table: Table) -> Selector:
    table.only(keys.SPUR, outer=keys.TOP)
    if not set(_PLACES) & set(table.values):
        table.fail("frequency", "It is missing. Say where the spur is, with frequency, offset or band.")
    return selector(table, keys.SPUR, _SPUR_WIDTH_HZ)
