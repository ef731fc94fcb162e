"""scikit-learn's contract: validate, call a solver, keep the result."""
