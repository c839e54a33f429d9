import mne
import numpy as np
import pytest
import xarray as xr

from clusterrsa.eeg import given_trials
from tests.eeg.helpers import CUT, ONSETS, WORDS, make_epochs, make_raw, save, survey, write_rows

SECONDS = np.array([0.1, 0.25, 0.2, 0.4, 0.3, 0.15])
UNKNOWN = np.full(6, np.nan)
DIMS = ("trial", "channel", "time")


@pytest.mark.parametrize("ending", ["fif", "set", "vhdr", "edf"])
@pytest.mark.parametrize(
    ("marked", "expected"), [(SECONDS, SECONDS), (0.3, 0.3), (0.005, UNKNOWN), (0.02, UNKNOWN)]
)
def test_markers_give_durations_unless_they_are_pulses(tmp_path, ending, marked, expected):
    raw = make_raw().set_annotations(mne.Annotations(ONSETS, marked, WORDS))
    raw.annotations.append(17, 2, "BAD_blink")
    events = survey(save(raw, tmp_path / f"a.{ending}"), None, CUT)
    words = np.isin(events["word"], WORDS)
    np.testing.assert_allclose(events["duration"][words], expected, atol=0.0051)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ({"Duration": SECONDS}, SECONDS),
        ({"duration": SECONDS * 1000}, SECONDS),
        ({"Offset": ONSETS + SECONDS}, SECONDS),
        ({"duration": ["n/a"] * 6, "end": ONSETS + SECONDS}, SECONDS),
        ({"offset": [0.05] * 6}, UNKNOWN),
        ({"offset": ["#REF!", *map(str, (ONSETS + SECONDS)[1:])]}, [np.nan, *SECONDS[1:]]),
        ({"duration": [0] * 6}, UNKNOWN),
        ({"duration": ["#REF!", *map(str, SECONDS[1:])]}, [np.nan, *SECONDS[1:]]),
        ({}, UNKNOWN),
    ],
)
def test_tables_metadata_and_coordinates_give_the_same_durations(tmp_path, column, expected):
    columns = {"onset": ONSETS, "word": WORDS, **column}
    table = write_rows(tmp_path / "e.csv", **columns)
    coords = {name: ("trial", np.array(values)) for name, values in columns.items()}
    array = xr.DataArray(
        np.eye(6)[:, None], coords | {"channel": ["Cz"], "time": SECONDS.cumsum()}, DIMS
    )
    for events in (
        survey(save(make_raw(), tmp_path / "a.fif"), {"table": table}, CUT),
        survey(save(make_epochs(columns), tmp_path / "a-epo.fif")),
        given_trials(array),
    ):
        np.testing.assert_allclose(events["duration"], expected)
