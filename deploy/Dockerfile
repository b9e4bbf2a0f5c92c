# From the repository's root: docker build --file deploy/Dockerfile --tag farfield .
FROM rust:1.100-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install -s target/release/farfield /farfield \
    && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /farfield /usr/local/bin/farfield
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# Off loopback the server needs TLS and tokens, so run `secure` on the volume first.
ENV FARFIELD__LISTEN=0.0.0.0:50051 \
    FARFIELD__DATA_DIR=/data \
    HF_HOME=/data/huggingface \
    FARFIELD_CA=/data/access/cert.pem
VOLUME /data
EXPOSE 50051
# On loopback, FARFIELD_CA may be the node's own certificate, whoever issued it and for whatever name.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["farfield", "health"]
ENTRYPOINT ["farfield"]
CMD ["serve"]
