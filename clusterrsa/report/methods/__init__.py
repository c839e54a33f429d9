"""Methods paragraphs, written from the settings that are stored with the results."""

from clusterrsa.report.methods.analysis import analysis_methods
from clusterrsa.report.methods.study import study_methods

__all__ = ["analysis_methods", "study_methods"]
