"""The tuned constants of the searches for rules. No study set them, but where a comment names one.

Limits on work and memory, which change no preference among rules, stay with their searches.
"""

import math

# A rule that is less probable than this is marked as a guess. It was set by how often firm
# conditions came back in `benchmark_findings`, with seeds from 900.
FIRM = 0.85
# Two concepts that correlate more than this may not pull against each other.
NEARLY_THE_SAME = 0.7

# What a condition pays for being picked, in nats. Where some concepts have names, rules come in
# the plainest words that fit: "a blue item" says more than "cool colours". The prices of words
# were set on the crowds and the fashion tastes of `benchmark_words`, with seeds from 100.
UNNAMED_PRICE, MEASURE_PRICE, SCALE_PRICE = 5.0, 2.0, 2.0
DESCRIPTION_PRICE = 3.5  # Halfway between a measure and a feature without any words.
# A word in reserve is one pick from the whole dictionary, which has about 50 times as many entries
# as a set has usual concepts.
SUGGESTED_PRICE = math.log(50)
CONJUNCTION_PRICE = math.log(10)  # Beyond the prices of its parts.
# An ordered column's prior weight for all its thresholds, and for all its single values, where
# its use as a scale has 1.
THRESHOLDS_WEIGHT, VALUES_WEIGHT = 0.4, 0.15

HOPELESS = 6.0  # Nats below the best model, from which a beam search grows no further.
FOLLOWED = (4.0, 1.0)  # The Beta prior on following a rule of priorities.
SETTLED = 0.9  # A priority that is so probable is kept, however little accuracy it adds.

POINT_PRICE = 0.0004  # The accuracy that is given up to make the largest weight 1 smaller.
PROJECTED_ITEMS = 300  # A projection weighs fit against price as a regression on so many would.
