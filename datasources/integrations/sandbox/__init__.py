"""Runs a model's code away from Descant's data, on this machine or at Daytona."""
