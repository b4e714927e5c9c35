import pytest
from msgspec.structs import asdict

from gui import theme
from gui.state.markers import Markers
from gui.state.preferences import Preferences
from gui.state.session import Session
from monitor.schema.control import Play
from monitor.schema.settings import Launch, Settings
from tests.gui.window.user import User
from tests.monitor.service import samples


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return samples.write_scene(tmp_path_factory.mktemp("scene") / "g001_100M_1000k.cf32")


@pytest.fixture(scope="session")
def engine(qapp, tmp_path_factory):
    """One real engine process for all the tests, since it takes seconds to start."""
    theme.apply(qapp)
    preferences = Preferences()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOAPY_SDR_ROOT", str(tmp_path_factory.mktemp("no-drivers")))
        patch.delenv("SOAPY_SDR_PLUGIN_PATH", raising=False)
        session = Session(Launch(settings=Settings(sensor="roof"), device="cpu"), preferences)
    yield session, preferences
    session.close()


@pytest.fixture
def user(qtbot, engine):
    """A new window with the default settings, on the shared engine."""
    session, preferences = engine
    for name, value in asdict(Preferences()).items():
        setattr(preferences, name, value)
    session.problem, session.play = None, Play()
    yield User(qtbot, session, preferences)
    session.set_play(Play(paused=True))


@pytest.fixture
def played(user, scene):
    """The scene, played to its end. Tests that follow each other share one run of it."""
    opened = user.session.opened
    if not (user.watch.ended and opened.request.source == str(scene) and user.watch.view.earliest_s < 0.01):
        user.open(scene)
        user.until(lambda: user.watch.ended)
    user.watch.view.go_home()
    user.watch.markers, user.watch.selected = Markers(), None
    user.until(lambda: user.waterfall.boxes.drawn and user.watch.detail is None)
    return user


@pytest.fixture
def own_user(qtbot):
    """Makes a window with an engine of its own, or none."""
    made = []

    def make(target):
        preferences = Preferences()
        made.append(User(qtbot, Session(target, preferences), preferences))
        return made[-1]

    yield make
    for user in made:
        user.window.close()
        user.session.close()
