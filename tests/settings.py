"""The product's settings with a throwaway home. Fixtures fill in the services' addresses."""

import os

os.environ.setdefault("SECRET_KEY", "only-for-tests-" + "x" * 40)

from config.settings import *  # noqa: F403
