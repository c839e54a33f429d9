import inspect
import os
import re
import subprocess
import sys

import pytest

import clusterrsa
from clusterrsa.analyses import KINDS, analysis_class

SCRIPT = """import clusterrsa
clusterrsa.rsa({}, {}, features="time", window=[0, 0.5], covariates="a", comparator=max, seed=1)
clusterrsa.figures.time_course(clusterrsa.encoding({}, {}, penalties=[0.1, 1], workers=2))
clusterrsa.rsaa(1)
clusterrsa.rsa({}, {}, featurs="time")
clusterrsa.rsa({}, {}, features="times")
clusterrsa.open_results("out", "main", "score")
"""


@pytest.mark.parametrize("kind", KINDS)
def test_a_kinds_function_shows_every_setting(kind):
    parameters = inspect.signature(getattr(clusterrsa, kind)).parameters
    assert {"data", "seed", "workers"} <= parameters.keys()
    for name, field in analysis_class(kind).model_fields.items():
        assert (field.alias or name) in parameters
        if name != "models" and isinstance(field.default, bool | int | float | str | None):
            assert parameters[field.alias or name].default == field.default


def test_a_default_that_was_not_given_does_not_count_as_a_choice():
    with pytest.raises(clusterrsa.InputError, match="width applies only with"):
        clusterrsa.rsa({}, {}, width=0.05)
    with pytest.raises(clusterrsa.InputError, match="at least one subject"):
        clusterrsa.rsa({}, {})


def test_mypy_finds_the_mistakes_in_a_users_script(request):
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "-c", SCRIPT]
    # Without this, mypy would add the package's own files, which it refuses beside a script.
    options = [
        "--config-file=",
        "--ignore-missing-imports",
        "--no-site-packages",
        f"--cache-dir={os.devnull}",
    ]
    output = subprocess.run(
        [*command, *options], cwd=request.config.rootpath, capture_output=True, text=True
    ).stdout
    errors = [line.split(":")[1] for line in output.splitlines() if ": error:" in line]
    assert sorted(set(errors)) == ["4", "5", "6", "7"], output


@pytest.mark.parametrize("name", clusterrsa.HOMES)
def test_a_public_function_describes_its_parameters_and_has_an_example_that_runs(name):
    function = getattr(clusterrsa, name)
    text = inspect.getdoc(function)
    described = re.findall(r"^\**(\w[\w, ]*?)(?: :.*)?\n    +\S", text, re.M)
    assert inspect.signature(function).parameters.keys() <= set(", ".join(described).split(", "))
    assert "\nReturns\n" in text
    assert f"clusterrsa.{name}(" in text and "+SKIP" not in text
