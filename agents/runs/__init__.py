"""A run, from the stored message to its `done` event. Start with `lifecycle`, then `engines/brain`."""
