# Targets: service (api, search, tactic, planner), lean (verifier, checker), project, trainer.

FROM python:3.11.13-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/bestfirst \
    && /opt/bestfirst/bin/pip install --no-cache-dir -c /source/constraints.txt '/source[cluster]'

FROM python:3.11.13-slim-bookworm AS service
RUN useradd --uid 10001 --create-home bestfirst && install -d -o bestfirst /opt/cache /srv/data
COPY --from=build /opt/bestfirst /opt/bestfirst
ENV PATH=/opt/bestfirst/bin:$PATH \
    BESTFIRST_HOST=0.0.0.0 \
    BESTFIRST_CACHE_DIR=/opt/cache \
    BESTFIRST_DATA_DIR=/srv/data \
    BESTFIRST_LOG_FORMAT=json \
    BESTFIRST_LOG_LEVEL=info
USER 10001
EXPOSE 8000
ENTRYPOINT ["bestfirst"]

FROM service AS lean
RUN bestfirst setup

# Stands for your Lake project: --build-context lake-project=PATH
FROM scratch AS lake-project

# With Lean's own builds, through elan, since Mathlib's cache is made with those.
FROM service AS project
USER 0
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl elan git \
    && rm -rf /var/lib/apt/lists/*
USER 10001
ENV ELAN_HOME=/opt/cache/elan BESTFIRST_PROJECT=/srv/project
COPY --from=lake-project --chown=10001 . /srv/project
WORKDIR /srv/project
RUN if grep -q mathlib lake-manifest.json; then lake exe cache get; fi && lake build && bestfirst setup

# It has Lean for the sources of its library. Lean itself runs in the verifiers.
FROM lean AS trainer
USER 0
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt '/source[cluster,train]' && rm -r /source
USER 10001
ENV HF_HOME=/srv/data/huggingface
