"""The ways to answer a run, and the steps of the brain and its clones."""
