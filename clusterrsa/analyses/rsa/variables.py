"""What the variables of an `rsa` result mean."""

from clusterrsa.labelled import group
from clusterrsa.schema import Variable

VARIABLES = {
    **group.VARIABLES,
    **group.brief_variables("semipartial", "Score of the part of the model that no other explains"),
    **group.estimate_variables(
        "controlled_score", "The score beyond the words' length, duration and corpus frequency"
    ),
    "p_group_controlled": Variable("`p_group` of `controlled_score`"),
    "p_words_controlled": Variable("`p_words` of `controlled_score`"),
    "score": Variable("Agreement of the subject's similarities with the model's"),
    "score_chance": Variable("The score that trial counts, or the cosine's offset, alone produce"),
    "p_subject": Variable("Each subject's p with word labels permuted, corrected by FDR"),
    "p_subject_uncorrected": Variable("Each subject's p with word labels permuted, uncorrected"),
    "noise_ceiling": Variable("Subjects' score against the pool of the others, and of all"),
    "score_over_ceiling": Variable("Mean score divided by that bound of the ceiling, if positive"),
    "multiple_r": Variable("Correlation with the best mix of all the models"),
    "multiple_r_mean": Variable("Mean multiple R over subjects"),
    "multiple_r_chance": Variable("Mean multiple R to expect with word labels permuted"),
    "mixture_weight": Variable(
        "The standardised model's share of the mixture that is fitted to all subjects and words"
    ),
    "model_correlation": Variable("Score of one model against another, on the analysed words"),
    "vocabulary_correlation": Variable("Score of one model against another, on all shared words"),
    "grand_score": Variable("Score of the similarity matrix averaged over subjects"),
    "grand_interval": Variable("Interval of the grand-average matrix's score, over subjects"),
    "two_factor_interval": Variable("Interval of the mean score, over subjects and words"),
    "p_two_factor": Variable("One-tailed p for new subjects and new words, corrected by FDR"),
    "p_two_factor_uncorrected": Variable("One-tailed p for new subjects and words, uncorrected"),
    "two_factor_difference_interval": Variable("Interval of `difference`, over subjects and words"),
    "p_two_factor_difference": Variable(
        "Two-tailed p of `difference` for new subjects and words, corrected by FDR"
    ),
    "p_two_factor_difference_uncorrected": Variable(
        "Two-tailed p of `difference` for new subjects and words, uncorrected"
    ),
    "similarity": Variable("Similarity of two words' responses; a distance is squared and negated"),
    "grand_similarity": Variable("That similarity, averaged over the subjects who have the pair"),
    "model_similarity": Variable("The model's similarity of two words"),
    "n_trials": Variable("The subject's kept trials of the word"),
    "n_pairs": Variable("Pairs of words that the subject's score rests on"),
    "pairs_left_out": Variable("Pairs of the subject's words that have no cross-block estimate"),
    "block_confound": Variable("Spearman correlation of the model with words' sharing of blocks"),
}
