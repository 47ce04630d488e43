"""Drafts a policy that is safe to apply unread. What the data doesn't prove is left out, with the reason."""
