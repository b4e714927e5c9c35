"""Finds the fields of many stored emissions in their JSON, without making an object of any.

It takes only *plain* rows: ended emissions, laid out as `messages.encode` does it, whose values mean what they look
like. The decoder would accept each of them. Whatever it refuses is left to the decoder, so a refusal costs only time.

| Value | Is plain if |
| text | It begins with a letter or a digit, and has no escape. So it is a safe CSV cell, in quotes if it has a comma. |
| number | It is written as Python's `repr` writes it, with no exponent. In a map of floats, it may be any number. |
| time | It is written as `2026-05-04T03:00:00.000000Z`, from 1970 to 2099. |
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import inspect

from models.core.arrays import Array
from models.dsp.compiled import compiled
from monitor.schema.messages import Emission

# What follows a step's fixed bytes. Of a field of any `_OTHER` type, only null is plain.
_NOTHING, _TEXT, _TIME, _INTEGER, _REAL, _STRUCT, _INTEGERS, _REALS, _OTHER = range(9)
_QUOTE, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _COLON, _BACKSLASH, _OPEN, _CLOSE = b'",-.09:\\{}'
_N, _U, _L, _E = b"nule"
_TIME_FORM = np.frombuffer(b'"0000-00-00T00:00:00.000000Z"', np.uint8)
_MONTH_STARTS = np.arange("1970-01", "2100-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


class _Step(NamedTuple):
    """`inner` counts the later steps that belong to a struct, and that a null leaves out."""

    name: str
    fixed: str
    kind: int = _NOTHING
    may_be_null: bool = False
    may_be_absent: bool = False
    inner: int = 0


def _kind(name: str, form: inspect.Type) -> int:
    scalars = ((inspect.StrType(), _TEXT), (inspect.IntType(), _INTEGER), (inspect.FloatType(), _REAL))
    if isinstance(form, inspect.DictType) and form.key_type == inspect.StrType():
        return {_INTEGER: _INTEGERS, _REAL: _REALS}.get(_kind("", form.value_type), _OTHER)
    kind = next((kind for scalar, kind in scalars if form == scalar), _OTHER)
    return _TIME if kind == _TEXT and name in ("time", "start_time") else kind


def _steps(struct: inspect.StructType, path: str = "") -> Iterator[_Step]:
    before = "{"
    if struct.tag_field:
        yield _Step("", f'{{"{struct.tag_field}":"{struct.tag}"')
        before = ","
    for field in struct.fields:
        name, key, before = path + field.name, f'{before}"{field.encode_name}":', ","
        forms = field.type.types if isinstance(field.type, inspect.UnionType) else (field.type,)
        form, *others = (each for each in forms if each != inspect.NoneType())
        may_be_null = inspect.NoneType() in forms
        may_be_absent = field.default is None or field.default_factory is dict
        if name == "state":
            yield _Step("", f'{key}"end"')
        elif isinstance(form, inspect.StructType) and not others:
            inner = list(_steps(form, f"{name}."))
            yield from (_Step(name, key, _STRUCT, may_be_null, may_be_absent, len(inner)), *inner)
        else:
            yield _Step(name, key, _OTHER if others else _kind(name, form), may_be_null, may_be_absent)
    yield _Step("", "}")


_STEPS = list(_steps(inspect.type_info(Emission)))  # type: ignore[arg-type]
_FIXED = np.array([step.fixed.encode() for step in _STEPS]).view(np.uint8).reshape(len(_STEPS), -1)
_PLAN = np.array([(len(step.fixed), *step[2:]) for step in _STEPS], np.int64)

FIELDS = {step.name: index for index, step in enumerate(_STEPS) if step.name}
"""Each field's column in a `Scan`, by names such as `snr_db` and `waveform.label`."""
REAL_FIELDS = frozenset(step.name for step in _STEPS if step.kind == _REAL)
MAP_FIELDS = frozenset(step.name for step in _STEPS if step.kind in (_INTEGERS, _REALS))


class Scan(NamedTuple):
    """Of a row that is not plain, only `is_plain` means anything.

    Attributes:
        text: uint8: all rows.
        starts: Where in `text` each row starts, and where one more would.
        spans: [row, field, 2]: where in `text` each value starts and stops, less its quotes. A null's span is empty.
        numbers: [row, field]: a number's value, or a time in Unix microseconds. NaN for null, and infinite for a
            number with more digits than one division can convert exactly.
    """

    text: Array
    starts: Array
    is_plain: Array
    spans: Array
    numbers: Array

    def body(self, row: int) -> bytes:
        return self.text[self.starts[row] : self.starts[row + 1] - 1].tobytes()

    def column(self, name: str) -> Array:
        """A field's `numbers`, all exact."""
        values = self.numbers[:, FIELDS[name]].copy()
        for row in np.flatnonzero(np.isinf(values) & self.is_plain).tolist():
            start, stop = self.spans[row, FIELDS[name]].tolist()
            values[row] = float(self.text[start:stop].tobytes())
        return values

    def digests(self, name: str) -> Array:
        """uint64, equal for the rows in which the field is equal."""
        return _digests(self.text, self.spans, FIELDS[name])


def scan(lines: bytes) -> Scan:
    """`lines` has a line feed between each two rows."""
    # No plain value holds a control character, so none can run on into the next row or past the end.
    text = np.frombuffer(lines + b"\n\0", np.uint8)
    starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
    shape = (len(starts) - 1, len(_STEPS))
    found = Scan(text, starts, np.zeros(shape[0], bool), np.zeros((*shape, 2), np.int32), np.full(shape, np.nan))
    if _is_utf8(lines):
        _scan(text, starts, _FIXED, _PLAN, found.is_plain, found.spans, found.numbers)
    return found


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


# Each of these reads one value at `at`, and gives the place after it, or -1 if it is not plain.


@compiled
def _text(text: Array, at: int, is_key: bool) -> int:
    first = text[at + 1]
    # In UTF-8, every space beyond ASCII begins with C2, E1, E2 or E3.
    is_letter = 97 <= (first | 32) <= 122 or 0xC3 <= first <= 0xE0 or first >= 0xE4
    if text[at] != _QUOTE or not (is_letter or _ZERO <= first <= _NINE):
        return -1
    at += 1
    while text[at] != _QUOTE and text[at] >= 32 and text[at] != _BACKSLASH:
        if is_key and (text[at] == _COMMA or text[at] == _COLON):
            return -1
        at += 1
    return at + 1 if text[at] == _QUOTE else -1


@compiled
def _number(text: Array, at: int, is_real: bool) -> tuple[int, float]:
    is_negative = text[at] == _MINUS
    start = at = at + is_negative
    digits = places = 0
    while _ZERO <= text[at] <= _NINE:
        digits, at = 10 * digits + text[at] - _ZERO, at + 1
    whole = at - start
    if not 1 <= whole <= 15 or (whole > 1 and text[start] == _ZERO):
        return -1, 0.0
    if is_real and text[at] == _POINT:
        at += 1
        while _ZERO <= text[at] <= _NINE:
            digits, at, places = 10 * digits + text[at] - _ZERO, at + 1, places + 1
        if places == 0 or whole + places > 18 or (places > 1 and text[at - 1] == _ZERO):
            return -1, 0.0
    value = digits / _POWERS_OF_TEN[places] if digits < 1 << 53 else np.inf
    if value < 1e-4 and (digits > 0 or is_negative):
        return -1, 0.0
    return at, -value if is_negative else value


@compiled
def _digits(text: Array, at: int, most: int) -> int:
    stop = at
    while _ZERO <= text[stop] <= _NINE:
        stop += 1
    return stop if 1 <= stop - at <= most else -1


@compiled
def _any_number(text: Array, at: int) -> int:
    start = at + (text[at] == _MINUS)
    at = _digits(text, start, 15)
    if at > start + 1 and text[start] == _ZERO:
        return -1
    if at >= 0 and text[at] == _POINT:
        at = _digits(text, at + 1, 25)
    if at >= 0 and text[at] == _E:
        at = _digits(text, at + 1 + (text[at + 1] == _MINUS), 2)
    return at


@compiled
def _time(text: Array, at: int) -> tuple[int, float]:
    date = clock = 0
    for place in range(len(_TIME_FORM)):
        byte = text[at + place]
        if _TIME_FORM[place] != _ZERO:
            if byte != _TIME_FORM[place]:
                return -1, 0.0
        elif not _ZERO <= byte <= _NINE:
            return -1, 0.0
        elif place < 11:
            date = 10 * date + byte - _ZERO
        else:
            clock = 10 * clock + byte - _ZERO
    year, month, day = date // 10_000, date // 100 % 100, date % 100
    hour, minute, second_us = clock // 10**10, clock // 10**8 % 100, clock % 10**8
    if not (1970 <= year < 2100 and 1 <= month <= 12 and hour < 24 and minute < 60 and second_us < 60 * 10**6):
        return -1, 0.0
    month += 12 * (year - 1970) - 1
    days = _MONTH_STARTS[month] + day - 1
    if day < 1 or days >= _MONTH_STARTS[month + 1]:
        return -1, 0.0
    return at + len(_TIME_FORM), float(((24 * days + hour) * 60 + minute) * 60 * 10**6 + second_us)


@compiled
def _mapping(text: Array, at: int, is_real: bool) -> int:
    if text[at] != _OPEN:
        return -1
    if text[at + 1] == _CLOSE:
        return at + 2
    while True:
        at = _text(text, at + 1, True)
        if at < 0 or text[at] != _COLON:
            return -1
        at = _any_number(text, at + 1) if is_real else _number(text, at + 1, False)[0]
        if at < 0 or text[at] != _COMMA:
            return at + 1 if at >= 0 and text[at] == _CLOSE else -1


@compiled
def _scan(text: Array, starts: Array, fixed: Array, plan: Array, is_plain: Array, spans: Array, numbers: Array) -> None:
    for row in range(len(is_plain)):
        at, step = starts[row], 0
        while step < len(plan) and at >= 0:
            length, kind, inner = plan[step, 0], plan[step, 1], plan[step, 4]
            same = 0
            while same < length and text[np.uint64(at + same)] == fixed[np.uint64(step), np.uint64(same)]:
                same += 1
            start = at + length
            if same < length:
                at, step = at if plan[step, 3] else -1, step + inner
            elif plan[step, 2] and text[start] == _N:
                is_null = text[start + 1] == _U and text[start + 2] == _L and text[start + 3] == _L
                at, step = start + 4 if is_null else -1, step + inner
            else:
                value, quotes = 0.0, int(kind in (_TEXT, _TIME))
                if kind in (_INTEGER, _REAL):
                    at, value = _number(text, start, kind == _REAL)
                elif kind == _TEXT:
                    at = _text(text, start, False)
                elif kind == _TIME:
                    at, value = _time(text, start)
                elif kind in (_INTEGERS, _REALS):
                    at = _mapping(text, start, kind == _REALS)
                else:
                    at = -1 if kind == _OTHER else start
                if at >= 0:
                    spans[row, step, 0], spans[row, step, 1], numbers[row, step] = start + quotes, at - quotes, value
            step += 1
        is_plain[row] = at == starts[row + 1] - 1


@compiled
def _digests(text: Array, spans: Array, field: int) -> Array:
    """FNV-1a."""
    digests = np.empty(len(spans), np.uint64)
    for row in range(len(spans)):
        digest = np.uint64(0xCBF29CE484222325)
        for at in range(spans[row, field, 0], spans[row, field, 1]):
            digest = (digest ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        digests[row] = digest
    return digests
