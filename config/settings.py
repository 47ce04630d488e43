import environ

env = environ.Env()

SECRET_KEY = env.str("SECRET_KEY", "")
USE_TZ = True
