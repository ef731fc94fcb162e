"""Fitting along a grid of settings on one bank, and choosing among them on validation rows."""
