"""Priming effects against the similarity of each prime to its target, over channels and time."""

from clusterrsa.analyses.priming.analysis import Priming

__all__ = ["Priming"]
