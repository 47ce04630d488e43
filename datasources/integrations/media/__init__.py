"""Makes pictures, sound and video with Replicate, and follows each prediction to its end."""
