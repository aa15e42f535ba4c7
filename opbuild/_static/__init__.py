"""What type checkers are told of values and attributes, and what those annotations mean at run time."""
