# docker build -f docker/Dockerfile --target gateway .    (or --target browser)
FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY src src
RUN python -m venv /opt/plainview && /opt/plainview/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim-bookworm AS base
RUN useradd --uid 10001 --no-create-home plainview && install -d -o plainview -m 700 /state
COPY --from=build /opt/plainview /opt/plainview
ENV PATH=/opt/plainview/bin:$PATH HOME=/tmp

FROM base AS gateway
COPY docker/create_task.py /opt/plainview/
USER 10001
ENV PLAINVIEW_STATE_DIR=/state PLAINVIEW_LISTEN=0.0.0.0
EXPOSE 8080 8081 8082
ENTRYPOINT ["plainview", "proxy"]

FROM base AS browser
RUN apt-get update && apt-get install -y --no-install-recommends chromium fonts-liberation && rm -rf /var/lib/apt/lists
USER 10001
ENTRYPOINT ["plainview", "browser", "--headless"]
