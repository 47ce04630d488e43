"""The pages of `agents.insights`. They quote private conversations of every tenant, so only a superuser has them."""
