"""`bandwatch listen`: print what running sensors publish."""

import os
import sys
from typing import Annotated

import typer


def listen(
    endpoints: Annotated[
        list[str] | None,
        typer.Argument(metavar="ENDPOINT...", help="Where sensors publish [default: tcp://127.0.0.1:5580]."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every message as a line of JSON.")] = False,
    until_ended: Annotated[
        bool, typer.Option("--until-ended", help="Exit once a run has ended for each endpoint.")
    ] = False,
) -> None:
    """Print the messages of one or several sensors, and say when some were missed or a sensor is silent."""
    from monitor.core.signals import stop_requests

    with stop_requests() as stopped:
        from monitor.client.fleet import Fleet
        from monitor.client.lines import Narrator
        from monitor.core.text import printable
        from monitor.schema.messages import Status
        from monitor.schema.settings import DEFAULT_ENDPOINT
        from monitor.transport.subscriber import Received, Subscriber

        endpoints = list(dict.fromkeys(endpoints or [DEFAULT_ENDPOINT]))
        narrator, fleet, ended = Narrator(with_sensor=True), Fleet(), 0
        with Subscriber(endpoints) as subscriber:
            print(f"Listening to {', '.join(endpoints)}. Ctrl-C stops.", file=sys.stderr)
            while not stopped() and not (until_ended and ended >= len(endpoints)):
                unreadable = subscriber.unreadable
                received = subscriber.receive(0.1)
                if subscriber.unreadable > unreadable:
                    print("Skipped a message that this version of bandwatch cannot read.", file=sys.stderr)
                if isinstance(received, Received):
                    fleet.take(received.message)
                # No sensor sent these, so they stay out of the messages.
                for alert in fleet.check():
                    if as_json:
                        print(narrator.line(alert), file=sys.stderr)
                    elif not _print(str(narrator.line(alert))):
                        return
                if not isinstance(received, Received):
                    continue
                message = received.message
                if missed := message.seq if received.joined else received.missed:
                    when = ", sent before joining" if received.joined else f" before seq {message.seq}"
                    print(printable(f"{message.sensor}: missed {missed} message(s){when}."), file=sys.stderr)
                ended += isinstance(message, Status) and message.state == "ended"
                line = received.payload.decode().replace("\n", " ") if as_json else narrator.line(message)
                if line and not _print(line):
                    return


def _print(line: str) -> bool:
    """False once the reader has gone, as after `| head`."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would report the same broken pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True
