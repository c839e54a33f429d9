"""From recordings and word timings to each subject's trials."""

from clusterrsa.eeg.arrays import split_subjects
from clusterrsa.eeg.continuous import continuous_stage
from clusterrsa.eeg.discovery import NoRecordings, Recording, find_recordings
from clusterrsa.eeg.given import given_survey, given_trials, renumbered
from clusterrsa.eeg.settings import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.eeg.survey import survey_stage
from clusterrsa.eeg.trials import scan, trials_stage

__all__ = [
    "EegSettings",
    "EventSettings",
    "NoRecordings",
    "PreprocessSettings",
    "Recording",
    "continuous_stage",
    "find_recordings",
    "given_survey",
    "given_trials",
    "renumbered",
    "scan",
    "split_subjects",
    "survey_stage",
    "trials_stage",
]
