import numpy as np

from benchmarks.language import listening
from tests.embeddings import networks


def test_a_listening_picks_out_its_layer_and_context_and_not_the_untrained_network(tmp_path):
    networks.tiny_gpt(tmp_path / "gpt")
    words = ["we", "saw", "the", "old", "red", "mill", "near", "a", "hill", "and", "ran", "home."]
    text = " ".join(np.random.default_rng(0).choice(words, 150))
    small = {"layers": (0, 1, 2), "subjects": 3, "word_permutations": 0}
    result = listening(text, tmp_path, str(tmp_path / "gpt"), **small)["sweep"]
    scores = result["score_mean"].to_series()
    assert scores.idxmax() == "trained:context2:1"
    assert scores.filter(regex="untrained|random").max() < scores.max() / 2
