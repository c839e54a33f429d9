"""Temporal response functions: held-out prediction of the continuous signal."""

from clusterrsa.analyses.trf.analysis import Trf

__all__ = ["Trf"]
