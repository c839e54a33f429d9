import xarray as xr

from clusterrsa.report import reading


def test_the_correction_that_ran_is_the_one_reported():
    result = xr.Dataset(attrs={"settings": '{"correction": "cluster"}', "correction": "max"})
    assert reading.correction(result) == "max"
