import pytest
from editor import Editor


@pytest.fixture(scope="session")
def editor(tmp_path_factory):
    """One server for the tests that write no file."""
    shared = Editor(tmp_path_factory.mktemp("project"))
    yield shared
    shared.close()


@pytest.fixture
def start(tmp_path):
    """Starts a server in an empty project."""
    started = []

    def start(*options, **settings):
        started.append(Editor(tmp_path, *options, **settings))
        return started[-1]

    yield start
    for editor in started:
        editor.close()
