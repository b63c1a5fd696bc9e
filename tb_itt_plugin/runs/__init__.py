"""Runs, their launches and selections of them. All SQL is here, and typed tables come out."""
