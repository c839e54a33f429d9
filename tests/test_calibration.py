"""A seeded slice of the word RSA calibration. The other kinds run theirs beside their tests."""

from benchmarks.calibration.word_rsa import HARDEST, kept_share, rates, waveform_tests


def test_defaults_stay_at_chance_where_the_papers_recipe_does_not():
    found = rates(HARDEST, 10, [waveform_tests], subjects=14, scale=0.3)
    assert all(rate.rejected <= 2 for rate in found if rate.default)
    assert max(rate.rejected for rate in found if not rate.default) >= 6


def test_crossblock_keeps_a_planted_effect():
    assert kept_share("spread", 2) >= 0.9
