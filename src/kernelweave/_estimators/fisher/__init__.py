"""Multiple kernel Fisher discriminant analysis."""
