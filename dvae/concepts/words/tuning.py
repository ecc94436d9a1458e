"""The bars that a name must clear, and the limits on the number of concepts.

They were set by reading the names that pass on the public sets, and by looking at their pictures.
"""

from typing import NamedTuple


class Bar(NamedTuple):
    """For a thing, or one end of a scale: the least and the most of `ReadBack`'s two shares."""

    share_of_best: float
    share_nearer: float


# A pair gives the bar for the broadest scale, and for the narrowest.
LEAST_SPREAD = (0.95, 1.5)  # Of the images along a scale, over their spread along the median one.
GOOD_ACCOUNT = (0.19, 0.36)  # A scale's account of the gap between its two ends.
# That account as a share of the best scale's: from the dictionary, and written for the subject.
NEARLY_BEST_SCALE, NEARLY_BEST_OWN_SCALE = 0.75, 0.5
# A narrow word always fits a few images best, so a broad one need only come near it.
END = Bar(0.6, 0.3)  # A low end that is under it is called only the lack of the other.
BROAD, USUAL_END = 0.1, Bar(0.0, 0.1)  # For a scale so broad, the high end need only be near.
THING = Bar(0.7, 0.02)
# A scale's support is its specificity, plus this weight times the share of its high end in which
# it is seen. Of twenty-odd measures, these best told the false names from the true among 161 that
# were model-labelled from their pictures.
SEEN_WEIGHT, LEAST_SUPPORT = 0.25, 0.925
LEAST_OWN_SPECIFICITY = 0.8  # For a scale that was written for the subject.
WHITENING_RIDGE, SEEN_SHARE = 10.0, 0.04

# Correlations with a broader concept above which one is dropped. A narrow scale must add more.
SAME_SCALE, SAME_THING = (0.85, 0.6), 0.6
SAME_BESIDE = 0.75  # The same for a description, or a word in reserve.
MOST_SCALES, MOST_THINGS = 50, 45  # The rule learner's time grows with the number of concepts.
REWORDED_SCALES = 100  # Embedding so many with the subject's noun takes some seconds.
NARROW_RIVALS = 100  # So many of the dictionary's things compete for the images.
SEEN_AMONG = 5  # For a description, an image shows the things that are its nearest so many.
