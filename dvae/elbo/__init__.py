"""Evidence lower bounds as pure functions that return named terms.

Each takes a posterior, the noise for one reparametrised sample, and `log_likelihood`, which maps
a latent sample to ln p(x|z). Leading axes are examples. All terms are in nats an example, summed
over latents, pixels and channels. Equation numbers are those of Twelker (2017).
"""
