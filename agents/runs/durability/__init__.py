"""Why a crash loses nothing: one lock per conversation, a lease per step, and a queue that holds only hints."""
