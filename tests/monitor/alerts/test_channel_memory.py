"""The memory of each channel, and the harm judged from it, on made-up emissions."""

from types import SimpleNamespace

import pytest

from monitor.alerts.channel_memory import MOST_USERS, ChannelMemory
from monitor.alerts.harm import harm_to_users
from monitor.classify.report import EmissionReport
from monitor.site import channels
from monitor.site.channels import ChannelUser

DAY_S = 86400.0


def emission(label, start_s, stop_s, power_dbfs=-30.0, offset_hz=0.0, shape="unknown"):
    waveform = SimpleNamespace(label=label, nearest=label, confidence=1.0)
    return EmissionReport(
        **dict.fromkeys(("is_rejected", "is_crowded", "has_line", "from_outset", "is_brief", "is_narrow"), False),
        **dict(zip(("start_s", "stop_s", "first_heard_s", "last_heard_s"), (start_s, stop_s) * 2, strict=True)),
        key=(hash((start_s, offset_hz)), 0),
        is_over=True,
        offset_hz=offset_hz,
        bandwidth_hz=20e3,
        power_dbfs=power_dbfs,
        snr_db=20.0,
        waveform=waveform,
        jamming=SimpleNamespace(label=shape, nearest=shape),
        is_sure=True,
        span_share=0.1,
        duty=1.0,
        unbroken_s=stop_s - start_s,
        noise_share=10.0,
        evidence=True,
        merges={},
        drowned=None,
    )


def remembering(*emissions):
    memory = ChannelMemory()
    for each in emissions:
        memory.learn(each, 0.0)
        memory.release(each.key)
    return memory


@pytest.mark.parametrize(("lasts_s", "power_dbfs", "is_harm"), [(25, -20, True), (10, -20, False), (25, -30, False)])
def test_noise_in_place_of_a_link_that_was_always_on_is_accused_after_a_restart(lasts_s, power_dbfs, is_harm):
    saved = channels.encode(remembering(emission("sc", 0, DAY_S)).to_save(DAY_S))
    memory = ChannelMemory(channels.decode("a receiver", saved))
    assert bool(harm_to_users(emission("noise", 0, lasts_s, power_dbfs), memory, None, 0.0)) == is_harm


def test_levels_are_compared_at_one_gain():
    memory, noise = remembering(emission("fsk", 0, 0.1), emission("fsk", 1, 1.1)), emission("noise", 2, 3, -25)
    assert "5 dB stronger" in harm_to_users(noise, memory, None, 0.0).words
    assert harm_to_users(noise, memory, None, 20.0) is None


def test_a_signal_that_the_link_has_lived_with_is_accused_only_when_it_outstays_itself():
    memory = remembering(emission("fsk", 0, 0.1), emission("carrier", 1, 2, -25), emission("fsk", 3, 3.1))
    assert harm_to_users(emission("carrier", 4, 5.5, -25), memory, None, 0.0) is None
    assert "covers the fsk signal" in harm_to_users(emission("carrier", 4, 7, -25), memory, None, 0.0).words


def test_a_user_is_kept_for_ten_times_as_long_as_it_was_known():
    memory = remembering(emission("ook", 0, 1), emission("fsk", 0, 3600, offset_hz=1e5))
    kept = []
    for now_s in (500, 5000, 11 * 3600 + 1):
        memory.forget_old(now_s)
        kept.append([user.label for user in memory.to_save(now_s)])
    assert kept == [["ook", "fsk"], ["fsk"], []]


def test_a_full_memory_drops_those_heard_longest_ago():
    memory = ChannelMemory(ChannelUser("fsk", 1e5 * n, 1e4, -30, -n - 1, -n) for n in range(1, MOST_USERS + 1))
    memory.learn(emission("sc", 0, 1), 0.0)
    users = memory.to_save(0)
    assert len(users) <= MOST_USERS and {0.0, 1e5} <= {user.offset_hz for user in users}
