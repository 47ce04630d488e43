"""The sandbox that runs on the worker's own machine."""
