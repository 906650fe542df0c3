# A team's runner: Fathom's, and a toolchain.
#
#   docker build -t fathom-runner-python - <deploy/image/runner-python.Dockerfile
ARG RUNNER=fathom-runner
FROM ${RUNNER}
USER root
# A job sees /usr and what is on PATH. Name any other folder in runner.read_paths.
RUN apt-get update \
    && apt-get install -y --no-install-recommends python-is-python3 python3-pytest python3-venv \
    && rm -rf /var/lib/apt/lists/*
USER 65532:65532
