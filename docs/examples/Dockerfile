# `acegit serve` in a container. Build it from the root of acegit's source:
#   docker build -f docs/examples/Dockerfile -t acegit .
FROM python:3.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source pip install --no-cache-dir "/source[serve]"
COPY docs/examples/start-service.sh /usr/local/bin/start-service
RUN useradd acegit --uid 1000 --home-dir /data --create-home
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8700
HEALTHCHECK CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/healthz')"
ENTRYPOINT ["start-service", "--host", "0.0.0.0"]
