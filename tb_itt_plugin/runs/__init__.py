"""Runs, their launches and selections of them. All queries are here, and typed tables come out."""
