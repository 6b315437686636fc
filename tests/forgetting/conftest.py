import pytest


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """Gives the calls of arms and of the judge since it was last asked."""
    log = tmp_path / "calls.log"
    log.touch()
    monkeypatch.setenv("CALLS", str(log))

    def take():
        lines = log.read_text().splitlines()
        log.write_text("")
        return lines

    return take
