import pytest

from clusterrsa.starter.patterns import find_patterns


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("eeg/sub-01-epo.fif eeg/sub-02-epo.fif", "eeg/sub-{subject}-epo.fif"),
        ("subject04-epo.fif.gz", "subject{subject}-epo.fif.gz"),
        ("story.set", "story.set"),
        ("n400_1.set n400_10.set", "n400_{subject}.set"),
        ("anna.vhdr bo.vhdr", "{subject}.vhdr"),
        ("sub-AB1.edf sub-AB2.edf sub-CD1.edf", "sub-{subject}.edf"),
        ("anna_block1.set anna_block2.set bo_block1.set", "{subject}_{run}.set"),
        ("P1/P1_1.bdf P1/P1_2.bdf P2/P2_1.bdf", "P{subject}/P{subject}_{run}.bdf"),
        ("run1/s1.set run2/s1.set run1/s2.set", "run{run}/s{subject}.set"),
        ("sub-01_1.set sub-01_2.set", "sub-{subject}_{run}.set"),
        ("sub-1_run-1.set", "sub-{subject}_run-1.set"),
        ("sub-1_storyA.set sub-1_storyB.set sub-2_storyA.set", "sub-{subject}_{run}.set"),
        ("20240105_vp1.set 20240311_vp2.set", "*_vp{subject}.set"),
        ("s1_ses1_r1.set s1_ses2_r1.set s1_ses2_r2.set s2_ses1_r1.set", "s{subject}_ses{run}.set"),
    ],
)
def test_subject_and_run_are_found(paths, expected):
    assert find_patterns(paths.split())[0] == (expected, sorted(paths.split()))


@pytest.mark.parametrize("form", ["{}/0{}.set", "sub-{1}_{0}.set"])
def test_stages_of_cleaning_are_neither_subjects_nor_runs(form):
    paths = [form.format(stage, number) for stage in ("raw", "clean") for number in (1, 2)]
    assert [len(pattern.files) for pattern in find_patterns(paths)] == [2, 2]
