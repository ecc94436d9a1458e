"""The same networks and loss as `gmm_full`, as a PyTorch user would write them."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from dvae.models.code import Images

LATENTS, CATEGORIES, COMPONENTS = 32, 2, 8


def _layers(activation: nn.Module, *layers: nn.Module) -> list[nn.Module]:
    return [part for layer in layers for part in (layer, activation)]


class MixtureVae(nn.Module):
    """The full-factorisation mixture with a Bernoulli likelihood, on grey 64×64 images."""

    mean: Tensor
    components: Tensor

    def __init__(self, network: str) -> None:
        super().__init__()
        self.thesis = network == "thesis"
        act = nn.ReLU(inplace=True) if self.thesis else nn.LeakyReLU(0.1, inplace=True)
        # Fine channels, coarse channels, kernel, stride and padding.
        sizes = [(1, 24, 4, 4, 0), (24, 48, 2, 2, 0), (48, 64, 2, 2, 0)]
        if network == "conv":  # Its fixed basis for patches can be folded into the weights.
            sizes = [(1, 24, 4, 4, 0), (24, 48, 4, 2, 1), (48, 64, 4, 2, 1)]
        if self.thesis:
            sizes = [(1, 32, 4, 2, 1), (32, 32, 4, 2, 1), (32, 64, 4, 2, 1), (64, 64, 4, 2, 1)]
        downs = [nn.Conv2d(a, b, k, s, p) for a, b, k, s, p in sizes]
        ups = [nn.ConvTranspose2d(b, a, k, s, p) for a, b, k, s, p in reversed(sizes)]
        self.down = nn.Sequential(*_layers(act, *downs), nn.Flatten())
        self.trunks = nn.ModuleList(
            nn.Sequential(nn.Linear(1024, 256), act) for _ in range(1 + self.thesis)
        )
        self.heads = nn.ModuleList(nn.Linear(256, LATENTS * CATEGORIES) for _ in range(3))
        self.hidden = nn.Sequential(nn.Linear(LATENTS, 256), act)
        self.up = nn.Sequential(
            nn.Linear(256, 1024), act, nn.Unflatten(1, (64, 4, 4)), *_layers(act, *ups)[:-1]
        )
        self.shortcut = None if self.thesis else nn.Linear(256, COMPONENTS)
        self.register_buffer("mean", torch.full((1, 1, 64, 64), 0.5))
        self.register_buffer("components", torch.zeros(COMPONENTS, 64 * 64))
        self.spread = 0.2

    def forward(self, images: Tensor, normal: Tensor, gumbel: Tensor, beta: float) -> Tensor:
        features = self.down((images - self.mean) / self.spread)
        trunks = [trunk(features) for trunk in self.trunks]
        offset, log_scale, logits = (
            head(trunk).view(-1, LATENTS, CATEGORIES)
            for head, trunk in zip(self.heads, (trunks[0], trunks[0], trunks[-1]), strict=True)
        )
        logits = functional.softplus(4 * logits).add(1e-20).log() if self.thesis else 4 * logits
        log_phi = logits.log_softmax(-1)
        centres = torch.linspace(-3, 3, CATEGORIES, device=images.device)
        prior = Normal(centres, 0.6, validate_args=False)
        posterior = Normal(centres + offset, (log_scale - 2).exp(), validate_args=False)

        soft = (log_phi + gumbel).softmax(-1)
        y = functional.one_hot(soft.argmax(-1), CATEGORIES) + soft - soft.detach()
        z = (y * (posterior.loc + posterior.scale * normal[..., None])).sum(-1)
        hidden = self.hidden(z / 3)
        output = self.up(hidden) + self.mean.logit(0.01)
        if self.shortcut is not None:
            output = output + (self.shortcut(hidden) @ (4 * self.components)).view_as(output)

        error = functional.binary_cross_entropy_with_logits(output, images, reduction="sum")
        kl = log_phi.exp() * (log_phi + math.log(CATEGORIES) + kl_divergence(posterior, prior))
        return (error + beta * kl.sum()) / len(images)


def pytorch_trainer(
    network: str, images: Images, batch_size: int, beta: float, channels_last: bool, products: str
) -> Callable[[int], None]:
    """Gives a function that takes that many steps, and waits for them."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = MixtureVae(network).to(device, memory_format=layout)  # type: ignore[call-overload,unused-ignore]
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, fused=True)
    data = torch.from_numpy(np.array(images)).permute(0, 3, 1, 2).to(device)
    mixed = torch.autocast(device.type, torch.bfloat16, enabled=products == "bfloat16")

    def run(steps: int) -> None:
        for _ in range(steps):
            batch = data[torch.randint(len(data), (batch_size,), device=device)]
            normal = torch.randn(batch_size, LATENTS, device=device)
            gumbel = (
                -torch.empty(batch_size, LATENTS, CATEGORIES, device=device).exponential_().log()
            )
            optimiser.zero_grad()
            with mixed:
                loss = model((batch / 255).contiguous(memory_format=layout), normal, gumbel, beta)
            loss.backward()
            optimiser.step()
        loss.item()

    return run
