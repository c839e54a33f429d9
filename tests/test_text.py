from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.text import file_name


@given(st.text(min_size=1), st.text(min_size=1))
def test_file_names_are_harmless_and_distinct(first, second):
    assert not set(file_name(first)) & set('/\\:*?"<>|\0') and not file_name(first).startswith(".")
    assert (file_name(first) == file_name(second)) == (first == second)
