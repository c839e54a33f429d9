"""What drift over the session could add to the pairs' effects, given their order."""

import numpy as np
import pandas as pd

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.priming.design import PAIR, Design
from clusterrsa.analyses.speech import Pace
from clusterrsa.kernels.drift import slow_cosines


def drift_terms(materials: Materials, design: Design, items: pd.DataFrame) -> np.ndarray:
    """(item, term): each pair's mean effect if the EEG were one of the `slow_cosines`.

    Without onsets the trials may have been sorted, and there are no terms.
    """
    if Pace.of(materials, ()).untimed:
        return np.zeros((len(items), 0))
    lengths = pd.concat([design.targets, design.primes]).groupby("subject")["trial"].max() + 1

    def means(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        places = (trials["trial"] + 0.5) / lengths[trials["subject"]].to_numpy()
        cosines = pd.DataFrame(slow_cosines(places.to_numpy(), len(items)), trials.index)
        return cosines.groupby([trials[key] for key in keys]).mean()

    terms = means(design.targets, PAIR).reindex(pd.MultiIndex.from_frame(items[PAIR])).to_numpy()
    if design.contrast == "difference":
        terms = terms - means(design.primes, ["word"]).reindex(items["word"]).to_numpy()
    return terms
