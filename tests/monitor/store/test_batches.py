"""Reading in batches gives what reading row by row gives."""

import re
from dataclasses import replace

import numpy as np
import pytest

from monitor.schema import messages
from monitor.store import History, Query, database, history, records, scanner
from monitor.store.batches import Batch
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import DATED, NAMES, fill, row
from tests.monitor.store.test_damage import change

RUNS = (DATED, replace(DATED, id="cccc", source='=a,"b"', dated=False), replace(DATED, id="dddd", source=""))
ODD_NUMBERS = (0, -0.0, 1e-5, 1e-4, 1e15, 1e16, 0.1 + 0.2, 433459573.40000004)


def varied(rng, number):
    def pick(*options):
        return options[rng.integers(len(options))]

    start_s = round(number + rng.random(), 7)
    fields = {"state": "end", "start_s": start_s, "stop_s": start_s + 0.25, "stream_s": number + 2}
    fields |= {"offset_hz": round(rng.uniform(-3e4, 3e4), 1), "power_dbfs": round(rng.uniform(-60, 0), 2)}
    if rng.random() < 0.6:
        fields["time"] = f"2028-02-29T00:{number // 60:02}:{number % 60:02}.999999Z"
        fields["start_time"] = f"2028-02-29T00:{number // 60:02}:{number % 60:02}.{rng.integers(10**6):06}Z"
    odd = pick(
        *[{}] * 4,
        {"center_hz": None},
        {"state": "update"},
        {"group": pick("unknown-1", "unknown-2")},
        {"merges": pick({"sparks": 3}, {"hop": 12, "skirt": 1})},
        {"sensor": pick("Küche", "Крыша", "\xa0=x", "a,b", " @x", "\u2003=x", "null", "", "a\nb", *NAMES)},
        {pick("snr_db", "center_hz", "bandwidth_hz"): pick(*ODD_NUMBERS)},
        {
            "emitter": "emitter-3",
            "protocol": "dmr",
            "protocol_evidence": "4800 Bd, and its sync word",
            "power_dbm": -80,
        },
        {"station": pick("RADIO 1", 'say "hi"', "=1", "a,"), "parameters": {"levels": 4, "duty": pick(*ODD_NUMBERS)}},
        {"parameters": pick({"pulse_width_s": 1.5e-6, "symbol_rate_hz": 4800.0}, {"a:b": 10.0}, {"=x": 1.0})},
    )
    return emission(number, pick("fsk", "fsk", "unknown", "Garage door", None), **fields | odd)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_SCANNED_PAGE", 150)
    rng = np.random.default_rng(0)
    rows = [row(varied(rng, n) if n % 50 else alert(n, message="-a, b"), RUNS[n // 70 % 3]) for n in range(600)]
    fill(tmp_path, rows)
    return tmp_path


def both_ways(bandwatch, monkeypatch, *command):
    results = []
    for many in (10**9, 10):
        monkeypatch.setattr(history, "MANY", many)
        status, printed, said = bandwatch(*command)
        results.append((status, re.sub(r"Made \d.*", "", printed).splitlines(), said))
    return results


@pytest.mark.parametrize(
    "command",
    [
        "history --csv",
        "history --csv --last 333 --label fsk --label unknown",
        "history --csv --last 5000 --band 100M",
        "report",
        "report --since 2026-01-01T00:01:00.5 --until 2028-02-29T00:07:00.5",
    ],
)
def test_the_output_is_the_same(bandwatch, monkeypatch, folder, command):
    by_rows, by_batches = both_ways(bandwatch, monkeypatch, *command.split(), "--data-dir", folder)
    assert by_batches == by_rows and by_rows[0] == 0 and len(by_rows[1]) > 50


def test_damage_costs_the_same_rows(bandwatch, monkeypatch, folder):
    path = folder / database.FILE_NAME
    harms = ("body = 7", "body = ''", "run = 'gone'", "body = body || char(10) || body", "body = body || x'ff'")
    for number, harm in enumerate(harms):
        change(path, f"UPDATE records SET {harm} WHERE id = ?", 5 + 80 * number)
    content = bytearray(path.read_bytes())
    page = content.index(b'"id":520,') // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    path.write_bytes(content)
    by_rows, by_batches = both_ways(bandwatch, monkeypatch, "history", "--csv", "--data-dir", folder)
    assert by_batches == by_rows and "damaged" in by_rows[2]


def test_most_rows_come_in_batches_with_the_times_that_their_run_gives(monkeypatch, folder):
    monkeypatch.setattr(history, "MANY", 10)
    with History(folder) as stored:
        batches = [each for each in stored.find_in_batches(Query()) if isinstance(each, Batch)]
    assert sum(map(len, batches)) > 380
    for batch in batches:
        filed = [records.of_emission(batch.run, batch.emission(index)) for index in range(len(batch))]
        assert batch.page.started_at[batch.rows].tolist() == [each.start_at for each in filed]
        assert batch.page.stopped_at[batch.rows].tolist() == [each.stop_at for each in filed]


def test_whatever_the_scanner_takes_the_decoder_reads_alike():
    moment = "2026-02-28T19:59:09.250000Z"
    maps = {"merges": {"hop": 2, "skirt": 1}, "parameters": {"levels": 4.0, "pulse_width_s": 1.5e-6}}
    body = messages.encode(emission(state="end", time=moment, start_time=moment, **maps))
    bodies = [body[:at] + bytes([byte]) + body[at + 1 :] for at in range(len(body)) for byte in b'069.-e",}\\ ']
    bodies += [body[:at] + body[at + 1 :] for at in range(len(body))] + [body[:at] for at in range(len(body))]
    bodies += [body, body[: body.index(b',"start_time"')] + b"}"]
    found = scanner.scan(b"\n".join(bodies))
    taken = [messages.decode(each) for each, is_plain in zip(bodies, found.is_plain, strict=True) if is_plain]
    assert found.is_plain[-2:].all() and 100 < len(taken) < len(bodies) / 2
    for name in ("center_hz", "power_dbfs", "stop_s"):
        assert found.column(name)[found.is_plain].tolist() == [getattr(each, name) for each in taken]
    expected = [DATED.sent_at(each) for each in taken]
    assert (found.column("time")[found.is_plain] / 1e6).tolist() == expected
