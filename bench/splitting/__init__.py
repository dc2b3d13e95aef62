"""Split files, their generators and the leakage audit."""
