"""An invented company with three stores, and a scripted model that answers questions about it."""
