"""The one gradient loop: step, devices, batches and checkpoints."""
