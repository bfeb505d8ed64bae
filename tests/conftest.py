import os
import tempfile

# Before Django reads them: no test may touch the home or the services of the person running it.
for name in [name for name in os.environ if name.startswith("BNW_")]:
    del os.environ[name]
os.environ["BNW_HOME"] = os.path.join(tempfile.gettempdir(), f"bnw-unused-{os.getpid()}")  # noqa: PTH118
os.environ["DJANGO_SETTINGS_MODULE"] = "bnwsite.settings"

import django  # noqa: E402
import pytest  # noqa: E402
from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connections  # noqa: E402

django.setup()
settings.WHITENOISE_AUTOREFRESH = True  # Or else each test `Client` would list every static file first.

from tests.support.factory import WAYS, NodeFactory  # noqa: E402
from tests.support.node import Node  # noqa: E402
from tests.support.services import Postgres  # noqa: E402
from tests.support.upstream import Upstream  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def own_postgres():
    """For a test that restarts it."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_factory(tmp_path_factory, request):
    """For a fixture of wider scope than a test: `with new_factory() as make_node`."""
    home = tmp_path_factory.mktemp("empty")
    Node(home).use()
    call_command("migrate", verbosity=0, skip_checks=True)
    connections.close_all()
    return lambda: NodeFactory(
        lambda: tmp_path_factory.mktemp("node"),
        home / "bnw.sqlite3",
        lambda: request.getfixturevalue("postgres"),
        forks=True,
    )


@pytest.fixture
def make_node(new_factory):
    with new_factory() as factory:
        yield factory


@pytest.fixture
def node(make_node):
    """A node of this test's own, embedded and not running."""
    return make_node()


@pytest.fixture(scope="session")
def shared_nodes(new_factory):
    """Starting a node takes seconds, so tests that leave it running share one for each way to run."""
    with new_factory() as factory:
        running = {}

        def node_for(way):
            if way not in running:
                running[way] = factory(way).start()
            return running[way].use()

        yield node_for


@pytest.fixture
def served(shared_nodes):
    """A running embedded node that other tests use too: give what you add to it a `unique` name."""
    return shared_nodes("embedded")


@pytest.fixture(params=WAYS)
def way(request):
    return request.param


@pytest.fixture
def live(shared_nodes, way):
    """Like `served`, once for each way to run."""
    return shared_nodes(way)


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
