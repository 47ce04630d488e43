"""The one gateway to models: requests, retries, prompt caching, prices and embeddings."""
