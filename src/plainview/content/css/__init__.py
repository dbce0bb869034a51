"""A CSS engine: syntax, values, selectors, matching and the cascade. It judges nothing."""
