"""Functions that take a result and return a matplotlib figure.

Examples
--------
>>> import clusterrsa
>>> result = clusterrsa.open_results("out")["time_course"]
>>> clusterrsa.figures.time_course(result).savefig("figure.pdf")
"""

from clusterrsa.report.figures.conditions import condition_scores
from clusterrsa.report.figures.courses import (
    model_time_map,
    peak_times,
    semipartial_time_course,
    time_course,
)
from clusterrsa.report.figures.dots import scores, scores_by_analysis
from clusterrsa.report.figures.groups import between_subjects, group_courses
from clusterrsa.report.figures.kernels import channel_scores, kernels, variance_partition
from clusterrsa.report.figures.maps import channel_time_map, topographies
from clusterrsa.report.figures.measures import behavior
from clusterrsa.report.figures.pairs import model_pairs
from clusterrsa.report.figures.planes import time_by_time
from clusterrsa.report.figures.potentials import erps, field_power, word_erps
from clusterrsa.report.figures.priming import (
    channel_comparison,
    correlation_waveform,
    item_scatter,
    model_comparison,
    pair_similarities,
)
from clusterrsa.report.figures.quality import onset_errors, trials_kept, word_counts
from clusterrsa.report.figures.sweeps import score_by_context, score_by_depth
from clusterrsa.report.figures.words import similarity_matrices, word_map

__all__ = [
    "behavior",
    "between_subjects",
    "channel_comparison",
    "channel_scores",
    "channel_time_map",
    "condition_scores",
    "correlation_waveform",
    "erps",
    "field_power",
    "group_courses",
    "item_scatter",
    "kernels",
    "model_comparison",
    "model_pairs",
    "model_time_map",
    "onset_errors",
    "pair_similarities",
    "peak_times",
    "score_by_context",
    "score_by_depth",
    "scores",
    "scores_by_analysis",
    "semipartial_time_course",
    "similarity_matrices",
    "time_by_time",
    "time_course",
    "topographies",
    "trials_kept",
    "variance_partition",
    "word_counts",
    "word_erps",
    "word_map",
]
