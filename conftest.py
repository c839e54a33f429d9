"""Docstring examples that name "study.toml" or "out" run beside a small finished study."""

import pytest

collect_ignore = ["clusterrsa/__main__.py", "clusterrsa/api/signatures.py"]

STUDY = """
eeg.files = "sub-{subject}-epo.fif"
models.planted.path = "planted.txt"

[analyses]
main = { kind = "rsa", permutations = 99, bootstrap = 99 }
time_course = { kind = "rsa", features = "time", permutations = 99, bootstrap = 99 }
"""


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    import clusterrsa
    from clusterrsa.simulate import example
    from tests.studies import write_study

    folder = write_study(tmp_path_factory.mktemp("examples"), *example(subjects=3), STUDY)
    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
    return folder


@pytest.fixture(autouse=True)
def folder_of_examples(request):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    source = "".join(example.source for example in request.node.dtest.examples)
    needs_study = '"out"' in source or '"study.toml"' in source
    folder = request.getfixturevalue("example_folder" if needs_study else "tmp_path")
    request.getfixturevalue("monkeypatch").chdir(folder)
