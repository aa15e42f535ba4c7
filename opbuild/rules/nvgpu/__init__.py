"""The rules of the nvgpu dialect."""
