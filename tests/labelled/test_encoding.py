import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.labelled.encoding import Folds


@given(st.integers(0, 1000), st.integers(3, 6), st.sampled_from([0.0, 1.2, 4.0]))
def test_folds_keep_words_and_neighbours_on_one_side_and_most_trials(seed, count, gap):
    rng = np.random.default_rng(seed)
    onsets, words = np.cumsum(rng.uniform(0.15, 0.45, 900)), rng.zipf(1.2, 900) % 200
    table = pd.DataFrame({"word": words.astype(str), "onset": onsets, "run": ""})
    folds = Folds(count, gap, seed).assign(table)
    assert (folds.groupby("word")["word_fold"].nunique() == 1).all()
    spans = folds.groupby("time_fold")["onset"].agg(["min", "max"]).to_numpy()
    assert (spans[1:, 0] - spans[:-1, 1] >= gap).all()
    assert len(folds.groupby(["word_fold", "time_fold"])) == count**2
    assert len(folds) >= 810


def test_the_gap_grows_as_far_as_the_session_can_spare_it():
    def gaps(count):
        words = [f"w{n % 20}" for n in range(count)]
        table = pd.DataFrame({"word": words, "onset": 0.25 * np.arange(count), "run": ""})
        steps = Folds(5, 1.2, 0, wanted_gap=10).assign(table)["onset"].diff()
        return steps[steps > 0.25].tolist()

    assert gaps(4000) == [10] * 4
    assert gaps(241) == [4] * 4
    assert gaps(70) == [1.25] * 4
