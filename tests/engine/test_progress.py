import io
import sys

import pytest

from clusterrsa.engine import progress
from clusterrsa.engine.plan import WHOLE, Part, Shard
from clusterrsa.stage import Stage


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    def show(stream, work):
        """What is printed for shards that are given as (stage, seconds)."""
        clock = [0]
        monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
        monkeypatch.setattr(sys, "stderr", stream)
        shards = [Shard(Part(Stage(name, print), None, {}), WHOLE) for name, _ in work]
        teller = progress.Progress()
        with teller.showing(shards):
            for shard, (_, seconds) in zip(shards, work, strict=True):
                clock[0] += seconds
                teller.advance(shard)
        return stream.getvalue()

    return show


WORK = [("words", 0.1), *[("trials", 10), ("tables", 0.1)] * 3, ("ceiling [x]", 2), ("main", 0.1)]


def test_a_log_has_lines_only_for_what_took_a_while(shown):
    assert shown(io.StringIO(), WORK).splitlines() == [
        "0:00:20 Computing trials (2 of 3 shards done)",
        "0:00:30 Finished trials",
        "0:00:32 Finished ceiling [x]",
    ]


def test_the_log_of_a_long_run_stays_short(shown):
    assert 50 < len(shown(io.StringIO(), [("trials", 10)] * 8640).splitlines()) < 200


def test_a_terminal_has_a_bar_and_keeps_the_finished_stages(shown, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    text = shown(Terminal(), WORK)
    assert "100%" in text and "0:00:32 Finished ceiling [x]" in text
    assert "0:00:20 Computing" not in text
