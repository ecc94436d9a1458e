"""The constants that decide which concepts are found and named, and where each came from.

"Set by hand" means that no study is recorded for the value. Changing one changes the concepts of
new runs only: a run stores its cuts.
"""

import numpy as np

# Which latents are descriptive (latents.py). Set by hand.
MIN_INFORMATION = 0.05  # Nats that a latent's class must say about the image.
MIN_INFORMATION_SHARE = 0.25  # Of the best latent's, since idle latents leak a little.
MAX_POSTERIOR_VARIANCE = 0.9  # Of the prior's, for --select=variance.

# Merging twins (twins.py). Tuned together by concept accuracy on the chairs, with seeds from 100.
# `python -m experiments.benchmark_twins` measures them on other seeds (docs/results/concepts.md).
SHARPENING_ROUNDS = 20
SHARPENING_RIDGE = 0.02
SHARPENING_SLOPE = 1.5  # Of the tanh that gives two-means its soft sides.
TWIN_CORRELATION = 0.7  # Concepts whose scores correlate more than this are twins.
TRAVERSAL_CORRELATION = 0.4  # A twin moves in a traversal if it follows the concept this well.
MIN_UNEXPLAINED = 0.3  # The share of a score's variance that earlier concepts must leave.
RBF_CENTRES = 200  # Of the regression that measures that share.
IMAGES_PER_RBF_CENTRE = 20
RBF_WIDTH = 0.75  # The squared length scale, for each earlier concept.

# Cuts (cuts.py). Set by hand.
LOGITS_PER_DEVIATION = 8.0  # So a class is in doubt within about 1/8 of a deviation of its edge.
MIN_FEATURE_SCALE = 0.1  # Of the features' typical spread, so that noise is not magnified.

# Scales, of a VAE and of words alike (cuts.py). Set by hand.
LEVELS, IMAGES_PER_LEVEL = 10, 4

# Drawings (discovery.py, pictures.py). Set by hand.
MIN_VISIBLE_SHARE = 0.002  # Of the drawings' variance. A concept that changes less is dropped.
NEIGHBOURS = 6  # Whose mean code draws an image in a taught class. Set on shoes, with seed 100.
MIN_READ_BACK = 0.75  # The share of redrawn images whose classes the encoder must recover.

# Concepts from a teacher (teaching.py, taught.py). Set by hand, on shoes with seeds from 100.
TEACHER_IMAGES, FEWEST_TEACHER_IMAGES = 1000, 100
HELD_OUT_SHARE = 0.2
TEACHER_COMPONENTS = 16  # Of its vectors, which the VAE learns beside the concepts' scores.
RESERVE_SCALE = 0.3  # Of the scores of words in reserve, which are many and much alike.
TAUGHT_RIDGE = 0.02  # For each image, on standardised features.
MIN_AGREEMENT = 0.7  # With the teacher, for a concept to be kept. Words set the same bar for a fit.
FEWEST_TESTED = 3  # Held-out images that must show a thing, for its name to be tested.

# Concepts from labels (probes.py). Set by hand; the ridge is then chosen by leave-one-out error.
PROBE_RIDGES = np.logspace(-1, 4, 11)
PROBE_LOGITS = 12.0  # For a predicted indicator of 1.
MAX_HOMOGENEITY = 0.2  # A concept with more of its entropy in a labelled factor is a copy of it.

# Concepts from constraints (views.py). Set by hand.
VIEW_RIDGE = 10.0  # On the weights, against the sum of the losses.
VIEW_WHITENING_RIDGE = 0.3
VIEW_START_SCALES = np.array([0.25, 0.5, 1, -0.25, -0.5, -1], np.float32)
MIN_VIEW_SPREAD = 0.25  # Of the widest view's. An unnamed view with less has found no factor.

# When a name fits (matching.py). Set by hand.
MIN_NAME_AUC = 0.9  # For a measure or a phrase.
MIN_LABEL_ACCURACY = 0.8
LABEL_SIGNIFICANCE = 0.05  # Of the binomial test, with Bonferroni's correction over the concepts.

# When a set of images is novel (uses.py). A conventional level.
NOVELTY_SIGNIFICANCE = 0.01

# How much is looked at, which bounds the time and the memory. Set by hand.
DISCOVERY_IMAGES = 16_384
TWIN_IMAGES = 4096
TWIN_PIXEL_VALUES = 2048 * 64 * 64 * 3
VISIBILITY_IMAGES = 32
READ_BACK_IMAGES = 16
NAMING_IMAGES = 200
VIEW_CONSTRAINTS = 50_000
VIEW_START_CONSTRAINTS = 2000
VIEW_ITERATIONS = 300
