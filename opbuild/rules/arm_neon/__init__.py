"""The rules of the arm_neon dialect."""
