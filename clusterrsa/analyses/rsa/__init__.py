"""Representational similarity analysis of each word's average response."""

from clusterrsa.analyses.rsa.parameters import Rsa

__all__ = ["Rsa"]
