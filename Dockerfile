# To use a mirror or your own base images, set these with --build-arg.
ARG BUILD_IMAGE=golang:1.26-alpine
ARG BASE_IMAGE=alpine:3.23

# Go cross-compiles, so this stage needs no emulation. Only BuildKit sets BUILDPLATFORM.
FROM --platform=${BUILDPLATFORM:-linux} ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/sidereal \
    -ldflags="-s -w -X github.com/sidereal-scheduler/sidereal/internal/cli.givenVersion=$VERSION" .

# Alpine brings the shell and the CA certificates that commands need.
# Its /bin/sh has pipefail, so pipelines need no bash.
# Cron times are found faster with tzdata's zones than with those in the binary.
FROM ${BASE_IMAGE}
RUN { [ -d /usr/share/zoneinfo ] || apk add --no-cache tzdata; } \
 && echo sidereal:x:65532: >>/etc/group \
 && echo sidereal:x:65532:65532::/var/lib/sidereal:/sbin/nologin >>/etc/passwd \
 && mkdir -m 0700 /var/lib/sidereal \
 && chown 65532:65532 /var/lib/sidereal
COPY --from=build /out/sidereal /usr/local/bin/sidereal
# The notices are included if packaging/make-extras has written them, as in a release.
# The brackets make the path a pattern, which may match nothing.
COPY LICENSE packagin[g]/extras/THIRD-PARTY-NOTICES /usr/share/doc/sidereal/

# Mount your folder over /etc/sidereal. A file mounted by itself can miss edits.
COPY examples/jobs.yaml /etc/sidereal/jobs.yaml
ENV SIDEREAL_CONFIG=/etc/sidereal/jobs.yaml \
    SIDEREAL_STATE_DIR=/var/lib/sidereal
VOLUME /var/lib/sidereal

# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532

HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["sidereal", "health"]

# As PID 1, sidereal passes signals on and reaps orphans: it needs no --init.
# Stop it with a timeout above scheduler.shutdown_timeout plus kill_grace (docker stop -t 40).
ENTRYPOINT ["sidereal"]
CMD ["run"]
