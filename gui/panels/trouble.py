"""The strip that shows an error with its remedy."""

from gui.state.session import Session
from gui.widgets.banner import Banner


class TroubleBanner(Banner):
    def __init__(self, session: Session) -> None:
        super().__init__(wrap=True)
        self._session = session
        self.restart_button = self.add_button("Restart the engine", session.restart)
        self.dismiss_button = self.add_button("Dismiss", self._dismiss)
        self.hide()

    def refresh(self) -> None:
        session = self._session
        trouble = _trouble(session)
        self.setVisible(trouble is not None)
        if trouble is not None:
            self.say(*trouble, "#5b3a8c", "#ffffff")
            stuck = session.health in ("dead", "silent")
            self.restart_button.setVisible(stuck and session.engine is not None)
            self.dismiss_button.setVisible(not stuck)

    def _dismiss(self) -> None:
        self._session.problem = None


def _trouble(session: Session) -> tuple[str, str] | None:
    if session.engine and session.health == "dead":
        code = session.engine.exit_code or 0
        cause = f"It was killed by signal {-code}." if code < 0 else "The terminal shows why."
        # Exit 2 follows an error that the engine has itself explained.
        explained = session.problem if code == 2 else None
        return "The engine has stopped", explained or f"Nothing is being monitored. {cause} Restart it to go on."
    if session.remote and session.health == "silent":
        if session.watch.ended:
            return "The sensor's run has ended", f"The window goes on as soon as {session.remote} starts another."
        return "No sensor", (
            f"Nothing comes from {session.remote}. Check that `bandwatch run` is running there, and that its "
            "--publish address can be reached from here. The window keeps trying."
        )
    if session.health == "silent":
        return "The engine is not answering", "It may be overloaded or stuck in a driver. Wait for it, or restart it."
    return ("Error", session.problem) if session.problem else None
