"""The rules of the arm_sme dialect."""
