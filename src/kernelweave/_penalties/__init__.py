"""The sets that the kernel weights may lie in."""
