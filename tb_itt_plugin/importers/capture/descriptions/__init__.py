"""Shapes, costs and call sites, from the steps that the recorder described."""
