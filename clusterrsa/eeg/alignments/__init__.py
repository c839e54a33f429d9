"""From an aligner's output and each audio file's trigger to the events tables of a study."""

from clusterrsa.eeg.alignments.events import Aligned, align
from clusterrsa.eeg.alignments.settings import AlignSettings
from clusterrsa.eeg.alignments.tokens import read_alignment

__all__ = ["AlignSettings", "Aligned", "align", "read_alignment"]
