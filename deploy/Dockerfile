# From the repository's root: docker build -f deploy/Dockerfile -t descant .
FROM python:3.11-slim-bookworm
# `descant backup` needs a pg_dump that is as new as the server, so it comes from PostgreSQL's own repository.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates fonts-dejavu-core postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install -y --no-install-recommends postgresql-client-18 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home descant && install -d -o descant /data
COPY . /src
RUN python -m venv /opt/descant \
    && /opt/descant/bin/pip install --no-cache-dir --constraint /src/requirements.txt '/src[daytona,otel,s3]'
ENV PATH=/opt/descant/bin:$PATH DESCANT_HOME=/data DESCANT_LOG_JSON=true
USER 1000
EXPOSE 8000
ENTRYPOINT ["descant"]
CMD ["web", "--host", "0.0.0.0"]
