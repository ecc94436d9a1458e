"""A pretrained image encoder from Hugging Face's hub or a folder. It needs dvae[backbone]."""

import hashlib
import json
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.models.code import Images

_SIDE = 224
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class Pretrained:
    """Weights are read from safetensors files alone, and no code that comes with them is run."""

    def __init__(self, name: str) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise DvaeError(
                f"--model=backbone needs {error.name}. Install it with pip install "
                "'dvae[backbone]', or bring your own vectors with --embeddings."
            ) from error
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model, loading = transformers.AutoModel.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            settings = _IMAGENET | _preprocessing(name)
        except Exception as error:  # The hub's client and the loaders raise many types.
            cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
            raise DvaeError(
                f"--encoder={name}: cannot be loaded ({cause}). Check the name and the network, or "
                "give a folder with config.json and model.safetensors."
            ) from error
        self._model = getattr(model, "vision_model", model).eval()
        if self._model.main_input_name != "pixel_values":
            raise DvaeError(f"--encoder={name}: does not take images. Name a vision model.")
        self._mean, self._spread = (np.array(settings[key], np.float32) for key in _IMAGENET)
        digest = hashlib.sha256(self._mean.tobytes() + self._spread.tobytes())
        # A pooler that the file lacks is random on each load. A plain ViT's is often untrained.
        random = any(key.startswith("pooler.") for key in loading["missing_keys"])
        self._pools = not random and self._model.config.model_type != "vit"
        for key, tensor in self._model.state_dict().items():
            if not (random and key.startswith("pooler.")):
                digest.update(tensor.numpy().tobytes())
        if self._model.config.model_type == "vit_mae":
            self._model.config.mask_ratio = 0.0  # It would hide most patches, at random.
            digest.update(b"unmasked")
        self.digest = digest.digest()
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")

    def __call__(self, images: Images) -> np.ndarray:
        """The pooled feature of each image, seen whole at 224 pixels or at the only size taken."""
        import torch

        config = self._model.config
        side = _SIDE if "dino" in config.model_type else getattr(config, "image_size", _SIDE)
        rgb = np.broadcast_to(images / np.float32(255), (*images.shape[:3], 3))
        pixels = torch.from_numpy((rgb - self._mean) / self._spread).permute(0, 3, 1, 2)
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            pixels = torch.nn.functional.interpolate(pixels, side, mode="bicubic", antialias=True)
            outputs = self._model(pixel_values=pixels.to(next(self._model.parameters()).device))
        pooled = outputs.get("pooler_output") if self._pools else None
        features = outputs.last_hidden_state[:, 0] if pooled is None else pooled
        return features.flatten(1).cpu().numpy()


def _preprocessing(name: str) -> dict[str, Any]:
    from transformers.utils import cached_file

    path = cached_file(
        name, "preprocessor_config.json", _raise_exceptions_for_missing_entries=False
    )
    if not path:
        return {}
    with open(path, encoding="utf-8") as stream:
        return json.load(stream)
