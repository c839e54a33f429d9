"""Representational similarity between single trials."""

from clusterrsa.analyses.trial_rsa.settings import TrialRsa

__all__ = ["TrialRsa"]
