"""What the samples are: users' views, and the checked form that kernels read."""
