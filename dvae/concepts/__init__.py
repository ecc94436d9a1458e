"""From a model's code to concepts: which latents count, their table and their pictures."""
