"""Whether a model serves all that an earlier engine serves."""
