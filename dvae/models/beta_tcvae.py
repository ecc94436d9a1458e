"""β-TCVAE (Chen et al. 2018): a β-VAE that also pays for dependence between its latents.

The loss is -R + β·(KL + γ·TC). The paper's loss, with its own β_TC, is β = 1 and γ = β_TC - 1.

This file uses only public parts, so you can start your own model from a copy of it:

    dvae train --model=my_package.my_copy --set=gamma=5
"""

from dataclasses import dataclass

from dvae.elbo import LogLikelihood, Noise, Normal, Terms, gaussian_elbo, total_correlation
from dvae.parts import Context, GaussianSpace, Heads, Params, VaeConfig, number


@dataclass(frozen=True)
class Config(VaeConfig):
    """`gamma` weighs the total correlation against the KL."""

    gamma: float = number(1.0, 0, 10**6)


class Space(GaussianSpace):
    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        posterior = self.posterior(params, heads)
        batch = Normal(*map(context.gather, posterior))  # From every device.
        dependence = total_correlation(posterior.rsample(noise), batch)
        terms = gaussian_elbo(posterior, noise, log_likelihood)
        return terms.penalised(total_correlation=self.config.gamma * dependence)
