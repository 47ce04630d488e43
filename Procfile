release: python manage.py migrate
web: python manage.py web --host 0.0.0.0
worker: python manage.py worker
beat: python manage.py beat
flower: python manage.py flower
