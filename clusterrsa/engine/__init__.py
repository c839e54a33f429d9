"""Runs stages and keeps their results. It knows nothing of EEG."""
