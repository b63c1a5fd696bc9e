"""Tables and trees of ops, scopes, modules, shapes and functions."""
