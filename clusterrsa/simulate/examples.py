"""A small priming study as Python objects."""

import pandas as pd
import xarray as xr

from clusterrsa.simulate.files import subject_labels
from clusterrsa.simulate.priming import EPOCH, PrimingDesign, design_experiment, take_part

_SMALL = {"subjects": 6, "pairs": 40, "fillers": 20, "channels": 8, "rate": 25}


def priming_example(**design: object) -> tuple[dict[str, xr.DataArray], dict[str, pd.DataFrame]]:
    """Each subject's trials, and three models, of which the effect follows "glove".

    Keywords change the fields of a small `PrimingDesign`.

    Examples
    --------
    >>> trials, models = priming_example(subjects=2)
    >>> trials["01"]["role"].values[:2].tolist()
    ['prime', 'target']
    """
    chosen = PrimingDesign.model_validate(_SMALL | design)
    experiment = design_experiment(chosen)
    trials = {
        subject: take_part(experiment, chosen, number).epochs(EPOCH)
        for number, subject in enumerate(subject_labels(chosen.subjects))
    }
    return trials, experiment.vectors
