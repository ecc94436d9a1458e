"""The tuned constants of learning. No study set them, but where a comment names one.

The studies are those of `benchmark_rules` and `benchmark_words`, run with other seeds than
docs/results reports. The searches' own constants are in `dvae.symbolic.tuning`.
"""

import math

MOST_CONDITIONS = 5
FOLDS = 5
POPULATION = 1500  # The items on which a rule imitates the posterior.
FURTHER_CONDITIONS = 3  # Tried beyond the limit, to show what they would gain.

# The prior probability that the black box is the right account: with a crowd's prior or the
# images' features to guide it, and on a plain table.
DENSE_IF_GUIDED, DENSE_IF_PLAIN = 0.8, 0.3
# The share of the black box's prior variance that columns get, where there are features too.
COLUMNS_SHARE = 0.5
# The accuracy that a doubtful condition must add, as points and as a priority. The second was
# set on the two-part tastes of `--study=chairs`, to keep a third, false condition out.
LEAST_GAIN_OF_POINTS, LEAST_GAIN_OF_PRIORITY = 0.001, 0.025
AGREED = 0.95  # The share of the sparse models that makes a condition not doubtful.
NEAR_ACCURACY = 0.015  # Sizes of rule that come so near to the best are tried with whole weights.
COMMITTEE = 128  # The sparse models that stand for the posterior.

# Log Bayes factors: Kass and Raftery's (1995) "strong" and "very strong".
SOME_EVIDENCE, STRONG_EVIDENCE = math.log(20), math.log(150)
FIRM_LOG_ODDS = math.log(19)  # That a firm condition is real: a probability of 0.95.
MOST_IF_DOUBTED = 0.5  # The highest probability of a condition that fails any test of firmness.
PEOPLE_AGREE_Z = 1.645
# A bias for one side rules out the sign test from the first of these, and from the second also the
# black box's evidence, since neither of them allows for it.
ONE_SIDED_Z, SIDE_BIAS_Z = 2.0, 3.0
# What a coefficient pays in a Bayes factor, and what a condition must gain to be picked in a
# resample.
COEFFICIENT_PRICE, LEAST_NATS_TO_PICK = 1.0, 2.0
# The accuracy that a condition must gain to replace one of those most often picked, where a
# taste is diffuse.
MARGIN_TO_REPLACE = 0.01
# Its conditions are those picked most often with the posterior's variance widened by this factor.
# It was chosen from 1, 4 and 10 on the halves of `benchmark_findings`, with seeds from 900.
BAGGING_WIDTH = 4.0
MOST_LOSS_FOR_STABILITY = 0.05  # In accuracy. Beyond it, one forward pass leads instead.
# A rival replaces a condition in this share of resamples more than it joins it, and correlates with
# it so far.
RIVAL_SHARE, RIVAL_LIKENESS = 0.15, 0.3
# Images are near duplicates under this share of the usual squared distance. With SigLIP 2, 99% of
# crops and three quarters of strong recolourings of OASIS photographs are.
DUPLICATE_DISTANCE = 0.22
# The share is larger where it gives groups of so high a silhouette, among features of so many
# dimensions, unless the groups are both few and large.
GROUP_DISTANCE, TIGHT_SILHOUETTE, FEWEST_DIMENSIONS = 0.45, 0.65, 100
FEW_GROUPS, LARGE_GROUP = 12, 8
FEWEST_CONTRASTS = 5  # The groups that it takes to study the differences within them.
# Folds share most of their training data, so their errors vary together (Bates, Hastie and
# Tibshirani, 2023). The factor was set by the intervals' coverage in `--study=trust`.
SHARED_TRAINING = 1.9
# Without evidence, each fold's rule follows the noise that the folds share, so they vary more.
SHARED_NOISE = 3.0
# Rules for labels are searched for with each of these prices of a wrong label, in nats: those of
# error rates of about 1%, 10% and 30%. The black box beside them has this inverse ridge penalty.
MISS_PRICES, MOST_LABEL_LITERALS, LOGISTIC_C = (5.0, 2.2, 0.85), 4, 30.0
MANY_PEOPLE = 10  # From so many, intervals allow for answers that share a person.
WORTH_MORE = 0.02  # The held-out accuracy for which more conditions are suggested.

LEAD_OF_POINTS = 1.0  # In nats, that points need over a list of definite rules for labels.

# Kinds of taste. One more class must gain this held-out correlation, and so many standard errors,
# and the classes' rules must gain this accuracy over one rule. `benchmark_questions` set them, with
# seeds from 900.
LEAST_GAIN_OF_A_CLASS, MORE_SEGMENTS_Z, LEAST_GAIN_OF_SEGMENTS = 0.01, 2.0, 0.01
FEWEST_TO_SEGMENT, FEWEST_MEMBERS, MOST_SEGMENTS = 6, 3, 6
# The prior variance of a class's departure from the crowd, as a share of the answers' variance, and
# the spread of how strongly people follow their class.
CLASS_VARIANCE, STRENGTH_SPREAD = 0.5, 0.4
SET_APART = 0.5  # Other people follow a condition that sets a segment apart less than this share.

# A crowd's prior: its main ways of differing, the people who are fitted to find them, and how far
# one person's liking for what the crowd likes may be weaker or stronger.
CROWD_DIRECTIONS, CROWD_PEOPLE, CROWD_STRENGTH = 10, 120, 0.5
TEAMS = 5  # People are dealt into so many, and each gets the prior of the others.
# Log-normal priors on the variance of a dense model's weights, as a median and a log spread.
BROAD_WIDTH = 2.0, 1.5
DEPARTURE_WIDTH = 1.0, 1.5  # Of one person from their crowd.
AROUND_THE_CROWD_WIDTH = 1.0, 0.8
