"""Nested evaluation of an estimator against baselines, and the report on it."""
