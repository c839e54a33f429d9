"""Networks that give each token a vector in its context."""
