"""Evidence lower bounds (ELBOs), priors, likelihoods and noise, as pure JAX functions.

A bound takes a posterior, the noise for one reparametrised sample, and `log_likelihood`, which maps
a latent sample to ln p(x|z). It returns named `Terms`. Leading axes are examples, and a prior may
leave them out. Terms are in nats an example, summed over latents, pixels and channels. R stands
for ln p(x|z), and equation numbers are those of Twelker (2017). docs/elbo.md derives the bounds.
"""

from dvae.elbo.distillation import distillation_loss
from dvae.elbo.distributions import (
    Categorical,
    Distribution,
    Normal,
    bin_probabilities,
    categorical_kl,
    log_relaxed_sample,
    normal_kl,
    straight_through_sample,
)
from dvae.elbo.gaussian import gaussian_elbo, total_correlation
from dvae.elbo.gumbel import Relaxed, categorical_objective, relaxed_elbo, relaxed_log_density
from dvae.elbo.importance import Estimate, importance_weighted
from dvae.elbo.likelihoods import (
    bernoulli_log_likelihood,
    correlated_log_likelihood,
    decorrelate,
    fitted_variance,
    gaussian_log_likelihood,
    learnt_gaussian_log_likelihood,
)
from dvae.elbo.mixture import (
    Mixture,
    full_elbo,
    log_responsibilities,
    mean_field_elbo,
    mixture_prior,
)
from dvae.elbo.quantised import quantise
from dvae.elbo.sticks import stick_log_weights
from dvae.elbo.terms import LogLikelihood, Noise, Terms, sample_noise
from dvae.elbo.usage import active_units, latent_kl, posterior_mean

__all__ = [
    "Categorical",
    "Distribution",
    "Estimate",
    "LogLikelihood",
    "Mixture",
    "Noise",
    "Normal",
    "Relaxed",
    "Terms",
    "active_units",
    "bernoulli_log_likelihood",
    "bin_probabilities",
    "categorical_kl",
    "categorical_objective",
    "correlated_log_likelihood",
    "decorrelate",
    "distillation_loss",
    "fitted_variance",
    "full_elbo",
    "gaussian_elbo",
    "gaussian_log_likelihood",
    "importance_weighted",
    "latent_kl",
    "learnt_gaussian_log_likelihood",
    "log_relaxed_sample",
    "log_responsibilities",
    "mean_field_elbo",
    "mixture_prior",
    "normal_kl",
    "posterior_mean",
    "quantise",
    "relaxed_elbo",
    "relaxed_log_density",
    "sample_noise",
    "stick_log_weights",
    "straight_through_sample",
    "total_correlation",
]
