"""The rules of the amdgpu dialect."""
