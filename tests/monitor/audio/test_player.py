from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from monitor.audio.player import Player
from monitor.audio.receiver import Choices, Receiver, tune
from monitor.core.stream import Block
from monitor.display.detail import stretch
from monitor.schema.control import Listen
from monitor.sources import open_recording
from tests.models.audio.sounds import pitch_and_distortion, transmit
from tests.monitor.service.samples import CENTER_HZ, emission

RATE_HZ = 50e3
AIR = Block(transmit("nfm", RATE_HZ, 4, 10e3), RATE_HZ, 0.0, CENTER_HZ)


def talker(label="fm", **fields):
    return emission(label=label, **{"offset_hz": 10e3, "bandwidth_hz": 8e3} | fields)


def player(heard, now_s, *, from_start, held_from_s=0.0):
    def read(start_s, stop_s):
        first, last = round(max(start_s, held_from_s) * RATE_HZ), round(stop_s * RATE_HZ)
        return AIR.part(first, last) if 0 <= first < last else None

    made = Player(Listen(1, heard, from_start), read, now_s, is_stored=False)
    made._channel.result()
    return made


def play(player, clock_s, now_s):
    """Steps every 30 ms for so long. Gives the sound, and the last state."""
    events = [*filter(None, (player.step(at_s, now_s(at_s)) for at_s in np.arange(0, clock_s, 0.03)))]
    return np.frombuffer(b"".join(event.pcm for event in events), "<i2") / 32767, events[-1].state


def test_an_ended_emission_is_played_whole_and_without_seams():
    sound, state = play(player(talker(state="end", start_s=0.5, stop_s=1.5), 4, from_start=True), 2, lambda _: 4)
    assert (len(sound), state) == (48_000, "over") and pitch_and_distortion(sound)[1] < 0.01


@pytest.mark.parametrize("speed, length_s", [(0, 0.2), (1, 1.2), (3, 1.2)])
def test_the_sound_is_faster_than_neither_the_clock_nor_the_stream(speed, length_s):
    sound, state = play(player(talker(), 1, from_start=False), 1, lambda at_s: 1 + speed * at_s)
    assert len(sound) / 48_000 == pytest.approx(length_s, abs=0.06) and state == "playing"


def test_samples_that_are_no_longer_held_are_skipped_or_said_to_be_gone():
    old = talker(state="end", start_s=-86_400.0, stop_s=3.0)
    sound, state = play(player(old, 4, from_start=True, held_from_s=2), 2, lambda _: 4)
    assert 0.85 < len(sound) / 48_000 <= 1 and state == "over"
    sound, state = play(player(old, 4, from_start=True, held_from_s=3.5), 2, lambda _: 4)
    assert (len(sound), state) == (0, "gone")


def test_a_recording_has_no_seams_however_unevenly_it_is_asked(tmp_path):
    AIR.samples.tofile(path := tmp_path / "air_100M_50k.cf32")
    request = Listen(1, talker(state="end", start_s=0.51234, stop_s=2.5), True)
    playing = Player(request, partial(stretch, open_recording(path)), 4, is_stored=True)
    playing._channel.result()
    events = (playing.step(at_s, 4) for at_s in np.cumsum(np.random.default_rng(0).uniform(0, 0.08, 100)))
    sound = np.frombuffer(b"".join(event.pcm for event in events if event), "<i2") / 32767
    assert pitch_and_distortion(sound)[1] < 0.01


def test_a_fast_stream_that_outruns_the_sound_is_joined_again():
    def read(start_s, stop_s):
        return AIR.part(round(start_s * RATE_HZ), round(stop_s * RATE_HZ)) if start_s > now_s - 1 else None

    now_s, sound = 0.5, b""
    playing = Player(Listen(1, talker(), False), read, now_s, is_stored=False)
    playing._channel.result()
    for clock_s in np.arange(0, 0.85, 0.03):
        now_s = 0.5 + 4 * clock_s
        sound += event.pcm if (event := playing.step(clock_s, now_s)) else b""
    assert len(sound) / 2 / 48_000 == pytest.approx(1.0, abs=0.1)


def test_it_plays_on_through_updates_and_tunes_again_to_a_changed_emission():
    playing = player(talker(), 1, from_start=False)
    for changed in (talker("am"), talker(offset_hz=19e3), talker(bandwidth_hz=30e3)):
        assert not playing.follow(Listen(1, changed, False))
    assert not playing.follow(Listen(1, talker(), False, "am"))
    assert playing.follow(Listen(1, talker(state="end", offset_hz=10.2e3, stop_s=1.3), False))
    sound, state = play(playing, 1, lambda _: 4)
    assert (len(sound), state) == (24_000, "over")


def test_a_gap_and_a_tuning_elsewhere_are_silent_and_a_retune_keeps_the_station():
    heard = talker()
    receiver = Receiver(heard, tune(heard, [AIR], Choices()))
    blocks = [
        AIR.part(0, 25_000),
        replace(AIR.part(37_500, 50_000), center_hz=CENTER_HZ + 1e6),
        Block(transmit("nfm", RATE_HZ, 0.5, -5e3), RATE_HZ, 1.0, CENTER_HZ + 15e3, retuned=True),
    ]
    first, away, back = np.concatenate([*map(receiver.feed, blocks), receiver.finish()]).reshape(3, 24_000)
    assert not away.any() and pitch_and_distortion(first)[1] < 0.01 and pitch_and_distortion(back)[1] < 0.01
