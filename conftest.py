"""What docstring examples may assume.

Those that name "study.toml", "out" or "story/..." run beside a small finished study and simulated
recordings. Those that index `results` get the results that the report's tests use.
"""

import doctest
import re

import pytest

collect_ignore = ["clusterrsa/__main__.py", "clusterrsa/api/signatures.py"]

STUDY = """
eeg.files = "sub-{subject}-epo.fif"
models.planted.path = "planted.txt"

[analyses]
main = { kind = "rsa", permutations = 99, bootstrap = 99 }
time_course = { kind = "rsa", features = "time", permutations = 99, bootstrap = 99 }
"""
# The report's tests' names for the examples' analyses, where they differ.
RESULTS = {
    "main": "waveform",
    "time_course": "time",
    "erps": "erp",
    "groups_over_time": "groups over time",
}


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    import clusterrsa
    from clusterrsa.simulate import example
    from clusterrsa.simulate.studies import write_study as simulate
    from tests.studies import write_study

    folder = write_study(tmp_path_factory.mktemp("examples"), *example(subjects=3), STUDY)
    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
    simulate(folder / "story", format="brainvision", subjects=2, scale=0.02, channels=4, rate=50)
    return folder


@pytest.fixture(autouse=True)
def folder_of_examples(request):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    examples = [each for each in request.node.dtest.examples if doctest.SKIP not in each.options]
    source = "".join(each.source for each in examples)
    needs_study = re.search(r'"(out"|study.toml"|story/)', source)
    folder = request.getfixturevalue("example_folder" if needs_study else "tmp_path")
    request.getfixturevalue("monkeypatch").chdir(folder)
    if names := re.findall(r'\bresults\["(\w+)"\]', source):
        from tests.report.helpers import result

        request.node.dtest.globs["results"] = {n: result(RESULTS.get(n, n)) for n in names}
