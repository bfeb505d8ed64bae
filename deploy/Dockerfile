# This image has not been built by the project.
FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/bnw \
    && /opt/bnw/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres]'

FROM python:3.12-slim-bookworm
# For backups on PostgreSQL. Bookworm's is version 15, like the server in compose.yaml: keep the two the same.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/bnw bnw
COPY --from=build /opt/bnw /opt/bnw
ENV BNW_HOME=/var/lib/bnw PATH=/opt/bnw/bin:$PATH
USER bnw
VOLUME /var/lib/bnw
EXPOSE 8400
CMD ["bnw", "up", "--host", "0.0.0.0"]
