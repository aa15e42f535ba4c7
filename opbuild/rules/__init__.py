"""What ODS does not say, per dialect. Internal; the overrides name these functions."""
