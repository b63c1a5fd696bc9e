"""The TensorBoard plugin: routes, and reading runs in the background."""
