import numpy as np
import pytest

import clusterrsa
from clusterrsa.engine.direct import DirectRunner
from tests.analyses.rsa.reference import QUICK, make_study, without
from tests.analyses.single_trials import stages


@pytest.mark.parametrize("blocked", [False, True])
def test_the_size_of_pooled_subjects_counts_the_pairs_that_blocks_leave_out(blocked):
    data, models = make_study(0, words=40, most=3 if blocked else 30)
    for seed, (subject, trials) in enumerate(data.items() if blocked else ()):
        turns = np.random.default_rng(seed).permutation(40)[trials["word"].str[1:].astype(int)]
        data[subject] = trials[np.argsort(turns)].drop_vars("onset")
    permuted = stages("rsa", data, models, features="time")[-1].inputs["permuted"][0]
    pooled, runner = permuted.inputs["directions"], DirectRunner(1)
    runner.compute([pooled])
    patterns = runner.read(pooled)["pattern"]
    assert patterns.sizes["group"] == (4 if blocked else 1)
    assert pooled.disk == patterns.nbytes


def test_words_that_are_too_rare_for_equal_counts_are_named():
    data, models = make_study(0)
    data["s1"] = without(data["s1"], "w04")
    result = clusterrsa.rsa(data, models, equal_counts=3, repeats=1, **QUICK)
    assert "under 3 trials are left out: 'w04'" in result.attrs["notes"][0]
