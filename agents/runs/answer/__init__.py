"""What a run ends with: the streamed draft, its checked figures, its files, and notes on what it lacks."""
