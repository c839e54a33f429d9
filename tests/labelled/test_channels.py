import mne
import numpy as np
import pytest

from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import adjacency, locate, standard_positions

STANDARD = min(name for name in mne.channels.get_builtin_montages() if name.endswith("_1005"))
CAP = mne.channels.make_standard_montage("biosemi32").ch_names


def info_of(names, montage):
    return mne.create_info(list(names), 100, "eeg").set_montage(montage)


def positions_of(info):
    return np.array([channel["loc"][:3] for channel in info["chs"]])


def unknown(count):
    return np.full((count, 3), np.nan)


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_standard_names_find_mnes_positions_in_any_case(spell):
    found = standard_positions([spell(name) for name in CAP])
    np.testing.assert_allclose(found, positions_of(info_of(CAP, STANDARD)), atol=1e-7)


@pytest.mark.parametrize(
    ("cap", "montage"), [("biosemi32", STANDARD), ("biosemi64", STANDARD), ("EGI_256", "EGI_256")]
)
def test_adjacency_matches_mne(cap, montage):
    names = mne.channels.make_standard_montage(cap).ch_names
    info = info_of(names, montage)
    expected = mne.channels.find_ch_adjacency(info, "eeg")[0].toarray().astype(bool)
    np.testing.assert_array_equal(adjacency(names, positions_of(info)), expected)


@pytest.mark.parametrize("names", [["pooled"], ["Cz", "Pz"], ["Cz", "Pz", "C3"]])
def test_a_few_channels_are_all_neighbours(names):
    assert adjacency(names, unknown(len(names))).all()


def test_channels_in_a_row_form_a_chain():
    angles = np.array([0.0, -0.8, 0.8, -0.4])
    positions = 0.09 * np.column_stack([0 * angles, np.sin(angles), np.cos(angles)])
    assert np.argwhere(np.triu(adjacency(list("abcd"), positions), 1)).tolist() == [
        [0, 2],
        [0, 3],
        [1, 3],
    ]


def test_channels_at_one_position_are_neighbours():
    assert adjacency(["T7", "Cz", "Fz", "Pz", "T3"], unknown(5))[0, 4]


def test_stored_positions_win_and_zeros_are_no_position():
    found = locate(["Cz", "Pz"], np.array([[0, 0, 0.1], [0, 0, 0]]))
    np.testing.assert_array_equal(found, [[0, 0, 0.1], standard_positions(["Pz"])[0]])


def test_unknown_channels_are_named_with_a_remedy():
    with pytest.raises(InputError, match=r"'E1', 'E2' have no stored position.*correction"):
        locate(["Cz", "E1", "E2"], unknown(3))
