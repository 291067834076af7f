"""Runs the gpufacts binary on pretended machines. docs/testing.md has the overview."""
