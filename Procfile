web: descant web
worker: descant worker
beat: descant beat
flower: descant flower
