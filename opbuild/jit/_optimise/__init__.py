"""The default schedule: what is done to a function, once it has its checks, if the user gives none."""
