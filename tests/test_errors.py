from clusterrsa.errors import subject_lines


def test_subjects_share_a_line_only_for_the_same_fault():
    messages = {name: f"sub-{name}.fif has 100 Hz" for name in ("1", "2", "10")}
    messages["3"] = "sub-3.fif has 200 Hz"
    assert subject_lines(messages, 5) == [
        "subjects '1', '2', '10', such as '1': sub-1.fif has 100 Hz",
        "subject '3': sub-3.fif has 200 Hz",
    ]
