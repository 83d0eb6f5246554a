"""The module's tests. `TAMWORTH_PIG` names the program, unless the wheel is installed."""
import pytest
import tamworth


@pytest.fixture
def pig(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "bids.tsv").write_text("a\t10\nb\t60\na\t70\na\t80\n")

    with tamworth.Session(tmp_path) as session:
        session.run("bids = LOAD 'bids.tsv' AS (bidder:chararray, bid:int);")
        yield session
