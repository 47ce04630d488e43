"""Posts to a Slack channel through its incoming webhook."""
