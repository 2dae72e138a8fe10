ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
ARG PROFILE=release
WORKDIR /corpusmill
# The dependencies alone, in a layer that stands until the manifests change.
COPY Cargo.toml Cargo.lock ./
# Cargo reads the manifest of each member of the workspace, even one that it does not build.
COPY fuzz fuzz
COPY patches patches
RUN mkdir src && touch src/lib.rs && cargo build --locked --profile "$PROFILE"
COPY build.rs ./
COPY migrations migrations
COPY src src
# COPY keeps each file's time, which may be before that of the empty library.
RUN touch src/lib.rs && cargo build --locked --profile "$PROFILE" && cp target/*/corpusmill /usr/local/bin/

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home corpusmill \
    && install --directory --owner corpusmill --group corpusmill /data
COPY --from=build /usr/local/bin/corpusmill /usr/local/bin/
USER 10001:10001
# It does not start without CORPUSMILL_TOKEN or CORPUSMILL_TOKEN_FILE.
ENV CORPUSMILL_LISTEN=0.0.0.0:8080 CORPUSMILL_DATA_DIR=/data CORPUSMILL_LOG_FORMAT=json
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=10s CMD curl --fail --silent "http://localhost:${CORPUSMILL_LISTEN##*:}/readyz"
ENTRYPOINT ["corpusmill"]
CMD ["serve"]
