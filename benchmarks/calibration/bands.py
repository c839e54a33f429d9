"""False positives of word RSA on the power in two bands, which are one family."""

import clusterrsa
from benchmarks.harness import Rate
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story

SMALL = {"subjects": 8, "words": 30, "scale": 0.04, "channels": 4, "rate": 32, "effect": 0}
SETTINGS = {"band": [[3, 7], [8, 12]], "permutations": 199, "bootstrap": 0, "workers": 1}


def is_found(seed: int) -> bool:
    design = StoryDesign(**SMALL, shared_responses=20, seed=seed)
    story = tell_story(design)
    data = [listen(story, design, subject).epochs(EPOCH) for subject in range(design.subjects)]
    result = clusterrsa.rsa(data, story.vectors["planted"], seed=seed, **SETTINGS)
    return bool(((result["p_group"] < 0.05) & (result["p_words"] < 0.05)).any())


def run(studies: int) -> list[Rate]:
    found = sum(map(is_found, range(studies)))
    return [Rate("rsa finding, power in two bands", "shared word responses", studies, found)]
