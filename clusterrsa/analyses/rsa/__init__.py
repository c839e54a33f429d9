"""Representational similarity analysis of each word's average response."""
