"""Options as people type them."""

import json

import pytest
from typer.main import get_command

from monitor.cli import app
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions


def commands(group, words=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{words}{name} ")
        else:
            yield words + name, command


COMMANDS = dict(commands(get_command(app)))


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "x.cu8").write_bytes(bytes(range(120, 136)) * 999)


@pytest.fixture
def intercept(monkeypatch):
    """Ends the command where it calls a function. Gives the list that gets that call's arguments."""

    def at(function):
        seen = []

        def stop(*arguments, **_):
            seen.extend(arguments)
            raise InputError("Intercepted.")

        monkeypatch.setattr(function, stop)
        return seen

    return at


@pytest.mark.parametrize(
    "line",
    [
        "analyze x.cu8 --rate 1M --center 1575.42",
        "info x.cu8 --rate 250",
        "report x.cu8 --rate 1M --converter-offset -125",
        "run demo --bandwidth 200",
        "gui demo --center 458",
        "history --band 433:435",
        "teach bell x.cu8 --rate 1M --band 433.9",
        "simulate --center 868",
        "simulate --rate 2000",
        "bench --rate 20",
    ],
)
def test_a_small_bare_frequency_is_refused(bandwatch, raw, line):
    status, out, errors = bandwatch(line)
    assert (status, out, len(errors.splitlines())) == (2, "", 1)
    assert "has no unit" in errors


def test_an_audio_rate_and_baseband_need_no_unit(bandwatch, raw):
    facts = json.loads(bandwatch("info x.cu8 --rate 8000 --center 0 --json")[1])
    assert facts["sample_rate_hz"] == 8000 and not facts["center_hz"]


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_keeps_the_last_of_two_values(name):
    command = COMMANDS[name]
    options = [each for each in command.params if each.param_type_name == "option"]
    for option in (each for each in options if not (each.is_flag or each.multiple)):
        with pytest.raises(InputError, match=f"{option.opts[0]}.* is given 2 times"):
            command.make_context(name, [option.opts[0], "1", f"{option.opts[0]}=2"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gui demo --sensor a --sensor b", "--sensor is given 2 times"),
        ("report -o a.html --out b.html", "--out/-o is given 2 times"),
        ("info x.cu8 --swap-iq --no-swap-iq", "--swap-iq/--no-swap-iq is given 2 times"),
        ("info x.cu8 --converter-offset 2000G", "--converter-offset is"),
        ("run demo --setting a=1 --setting a=2", "gives a twice"),
        ("run demo --gain LNA=8,lna=16", "names a stage twice"),
    ],
)
def test_options_that_conflict_are_refused(bandwatch, line, cause):
    status, _, errors = bandwatch(line)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert cause in errors


def test_lists_and_plain_flags_may_be_repeated(bandwatch):
    assert bandwatch("history --label fsk --label ook --json --json")[:2] == (0, "")


@pytest.mark.parametrize(("typed", "device"), [("", "cuda"), ("--device auto", "auto"), ("--device cpu", "cpu")])
@pytest.mark.parametrize(
    ("line", "loader"),
    [
        ("analyze x.cu8", "monitor.offline"),
        ("report x.cu8", "monitor.offline"),
        ("teach bell x.cu8", "models.recognition.recognisers"),
    ],
)
def test_the_device_option_overrides_the_configuration(
    bandwatch, raw, intercept, tmp_path, line, loader, typed, device
):
    (tmp_path / "c.toml").write_text("device = 'cuda'\n[source]\nrate = '1M'")
    seen = intercept(f"{loader}.load_recognisers")
    bandwatch(f"{line} --config c.toml {typed}")
    assert seen == [device, None]


@pytest.mark.parametrize("name", ["run", "gui", "analyze", "info", "report", "teach"])
def test_whatever_opens_a_source_can_swap_and_convert(name):
    assert {"--swap-iq", "--converter-offset"} <= {each.opts[0] for each in COMMANDS[name].params}


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("", SourceOptions(swap_iq=True, converter_offset_hz=9.75e9, bias_tee=True)),
        (
            "--no-swap-iq --converter-offset -125M --no-bias-tee",
            SourceOptions(swap_iq=False, converter_offset_hz=-125e6, bias_tee=False),
        ),
        ("--converter-offset 0", SourceOptions(swap_iq=True, converter_offset_hz=0, bias_tee=True)),
    ],
)
def test_source_options_override_their_keys(bandwatch, raw, intercept, tmp_path, typed, options):
    (tmp_path / "c.toml").write_text("[source]\nswap_iq = true\nconverter_offset = '9.75 GHz'\nbias_tee = true")
    seen = intercept("monitor.feed.open_feed")
    bandwatch(f"run x.cu8 --config c.toml {typed}")
    assert seen == ["x.cu8", options]
