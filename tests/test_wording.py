from hypothesis import example, given
from hypothesis import strategies as st

from clusterrsa.wording import bounds, joined, number, p_value


@given(st.floats(0.001, 1), st.sampled_from([0.01, 0.05, 0.1]))
@example(0.04996, 0.05)
def test_a_printed_p_stays_on_its_side_of_the_level(p, level):
    assert (float(p_value(p)) < level) == (p < level)


def test_numbers_read_as_in_print():
    assert [number(-0.0001), number(-0.25, 2), number(float("nan"))] == ["0.000", "−0.25", "–"]
    assert bounds([float("nan")] * 2) == "–"


def test_long_lists_are_counted():
    assert [joined(range(n), 2) for n in (1, 3, 9)] == ["0", "0, 1 and 2", "0, 1 and 7 more"]


@given(st.floats(1e-9, 1), st.floats(1e-9, 1))
@example(0.0003, 0.02)
def test_no_end_of_an_interval_loses_its_sign(below, above):
    low, high = bounds([-below, above]).strip("[]").replace("−", "-").split(", ")
    assert float(low) < 0 < float(high)
