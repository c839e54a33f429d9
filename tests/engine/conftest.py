import pytest

from tests.engine import toys


@pytest.fixture
def home(tmp_path):
    """A study's folder, with its inputs."""
    folder = tmp_path / "my study"
    toys.write_inputs(folder)
    return folder


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Gives the names of the stage functions called since it was last asked."""
    log = tmp_path / "calls.log"
    log.touch()
    monkeypatch.setenv("TOY_LOG", str(log))

    def since():
        names = [line.split()[0] for line in log.read_text().splitlines()]
        log.write_text("")
        return {name: names.count(name) for name in names}

    return since
