"""The constants of the likelihoods. No study set them, but where a comment names one."""

# One standard deviation of a person's ratings, on the scale of their choices:
# 1.7 is the usual factor between the normal and the logistic distribution.
LOGITS_A_DEVIATION = 1.7
# The part of one rating's residual variance that more raters do not average out.
ITEM_SHARE = 0.3
# For ratings, the noise's variance over the prior variance of a weight.
RIDGE = 0.5
# Beta priors on "no preference": where a rule decides, where it ties, and where there is no rule.
TIES_IF_DECIDED, TIES_IF_TIED, TIES_IF_NO_RULE = (2.0, 18.0), (2.0, 2.0), (1.0, 1.0)
# Student's prior on the weights of a sparse model, in logits.
WEIGHT_FREEDOM, WEIGHT_SCALE = 2.0, 1.5
# Ratings that are more skewed or heavier-tailed than this are fitted by their ranks. A normal
# distribution has a kurtosis of 3.
MOST_SKEW, MOST_KURTOSIS = 1.0, 5.0
