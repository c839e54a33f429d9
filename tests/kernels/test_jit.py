import tempfile

import pytest

from clusterrsa.kernels.jit import _private_folder

private_folder = _private_folder.__wrapped__


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return private_folder()


def test_emptied_files_are_removed_and_others_kept(folder):
    (folder / "kernels").mkdir()
    (folder / "kernels/emptied.nbi").touch()
    (folder / "kernels/whole.nbi").write_text("x")
    assert private_folder() == folder
    assert [file.name for file in folder.glob("*/*")] == ["whole.nbi"]


@pytest.mark.parametrize("place", ["open", "file", "link"])
def test_a_place_that_others_could_fill_is_not_used(folder, place):
    if place == "open":
        folder.chmod(0o777)
    else:
        moved = folder.rename(folder.with_name("moved"))
        folder.touch() if place == "file" else folder.symlink_to(moved)
    assert private_folder() is None
