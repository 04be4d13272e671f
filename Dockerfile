# Ray, sightread and the models of one config, for nodes that cannot or should not reach a hub.
#   docker build --tag sightread --build-arg CONFIG=default .
ARG BASE=rayproject/ray:2.61.0-py311-gpu

# `fast` alone, for CPUs:  docker build --tag sightread-cpu --target cpu .
FROM python:3.11-slim AS cpu
COPY . /tmp/sightread
RUN SIGHTREAD_INSTALL=fast-jobs pip install --no-cache-dir /tmp/sightread && rm -rf /tmp/sightread \
    && useradd --create-home sightread
USER sightread
WORKDIR /home/sightread
ENV RAY_USAGE_STATS_ENABLED=0

FROM ${BASE} AS gpu

COPY --chown=ray:users . /tmp/sightread
# The image's own Ray stays, since every node of a cluster must run the same one.
RUN pip install --no-cache-dir /tmp/sightread \
    "ray==$(python -c 'import ray; print(ray.__version__)')"

ARG CONFIG=default
RUN HF_HOME=/tmp/hub sightread bundle /home/ray/spotter --config "${CONFIG}" && rm -rf /tmp/hub
ENV HF_HUB_OFFLINE=1 RAY_USAGE_STATS_ENABLED=0
