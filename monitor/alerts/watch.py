"""All that the alerts remember of one tuning: its floor, and who uses its channels."""

from monitor.alerts.channel_memory import ChannelMemory
from monitor.alerts.floor_watch import RISE_DB, FloorWatch, receiver_name
from monitor.alerts.harm import Harm
from monitor.alerts.threats import Threat, harm_done, of_floor, of_unknown
from monitor.classify.report import EmissionReport, Findings, Key
from monitor.core.stream import StreamInfo, Tuning
from monitor.schema.settings import Settings
from monitor.site.site import Site

_SAVE_EVERY_S = 30.0


class TuningWatch:
    def __init__(self, site: Site, settings: Settings, info: StreamInfo, tuning: Tuning) -> None:
        self._site, self._settings, self._receiver = site, settings, receiver_name(settings, info, tuning)
        self._floor = FloorWatch(site, settings, self._receiver, tuning)
        self._memory = ChannelMemory(site.channel_users(self._receiver) if self._receiver else ())
        self._observed_s = self._saved_s = self._calm_at_s = 0.0
        self._harmful: dict[Key, Harm] = {}

    def amend(self, settings: Settings) -> None:
        """Harm to a protected band is judged afresh, since the band may be protected no longer."""
        self._settings = settings
        self._floor.protect(settings.protected_bands_hz)
        self._harmful = {key: done for key, done in self._harmful.items() if not done.is_to_band}

    def harm(self, findings: Findings, reports: list[EmissionReport], others: list[EmissionReport]) -> dict[Key, Harm]:
        """What each of the step's `reports` harms, if anything. Those that do no harm are learnt as users.

        An emission that has done harm does so until it ends, since its victim can no longer be heard.
        """
        reception = findings.reception
        for report in reports:
            if done := harm_done(report, others, self._memory, reception, self._settings):
                self._harmful[report.key] = done
        harmful = dict(self._harmful)
        for report in reports:
            if report.key not in harmful:
                self._memory.learn(report, reception.gain_db(report))
            if report.is_over:
                self.release(report.key)
        self._observed_s += reception.duration_s
        if self._observed_s - self._saved_s >= _SAVE_EVERY_S:
            self._save_channels()
        return harmful

    def release(self, key: Key) -> None:
        """The emission has ended."""
        self._memory.release(key)
        self._harmful.pop(key, None)

    def unknown(self, report: EmissionReport, others: list[EmissionReport], center_hz: float | None) -> Threat | None:
        """One transmission in a hundred of a known user looks novel, which is no news."""
        threat = of_unknown(report, others, center_hz)
        return None if threat is None or self._memory.knows(report) else threat

    def floor(self, findings: Findings) -> Threat | None:
        reception = findings.reception
        if reception.floor_rise_db < RISE_DB:
            self._calm_at_s = reception.stream_s - reception.duration_s
        return of_floor(findings, self._calm_at_s, self._floor.step(reception))

    def save(self) -> None:
        self._floor.save()
        self._save_channels()

    def _save_channels(self) -> None:
        self._saved_s = self._observed_s
        self._memory.forget_old(self._observed_s)
        if self._receiver:
            self._site.save_channel_users(self._receiver, self._memory.to_save(self._observed_s))
