import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from clusterrsa.labelled.channels import standard_positions
from clusterrsa.report.figures.scalp import Scalp

SITES = standard_positions(["Fz", "C3", "C4", "Pz", "Cz"])


def drawn(types, values):
    """The title, and the values of a map whose sites each hold these sensors."""
    coords = {
        "channel_position": (("channel", "axis"), np.repeat(SITES, len(types), axis=0)),
        "channel_type": ("channel", types * len(SITES)),
    }
    axes, maps = Figure().subplots(), np.tile(values, (1, 1, len(SITES))).astype(float)
    pixels = Scalp(xr.Dataset(coords=coords)).draw(axes, maps, maps > 9, 5).get_array()
    titles = "".join(axes.get_title(side) for side in ("left", "center"))
    return titles, np.unique(pixels.compressed().round(6)).tolist()


def test_a_map_shows_one_type_and_the_larger_gradiometer_of_a_pair():
    assert drawn(["grad", "grad", "mag"], [2, -3, 1]) == ("Magnetometers", [1])
    assert drawn(["grad", "grad"], [2, -3]) == ("Gradiometers: the larger of each pair", [-3])
