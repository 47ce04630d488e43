"""Replays questions with and without a mend, through stand-ins for their askers."""
