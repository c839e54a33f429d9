"""Regression ERPs: a few predictors, fitted together at every channel and time."""

from clusterrsa.analyses.regression.analysis import Regression

__all__ = ["Regression"]
