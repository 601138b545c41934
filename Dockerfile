FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/sidereal .

# Alpine brings the shell and the CA certificates that commands need.
FROM alpine:3.23
RUN addgroup -S -g 65532 sidereal \
 && adduser -S -D -H -u 65532 -G sidereal -h /var/lib/sidereal sidereal \
 && install -d -m 0700 -o 65532 -g 65532 /var/lib/sidereal
COPY --from=build /out/sidereal /usr/local/bin/sidereal

# Mount your folder over /etc/sidereal. A file mounted by itself can miss edits.
COPY examples/jobs.yaml /etc/sidereal/jobs.yaml
ENV SIDEREAL_CONFIG=/etc/sidereal/jobs.yaml \
    SIDEREAL_STATE_DIR=/var/lib/sidereal
VOLUME /var/lib/sidereal

# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532

# As PID 1, sidereal passes signals on and reaps orphans: it needs no --init.
# Stop it with a timeout above scheduler.shutdown_timeout (docker stop -t 30).
ENTRYPOINT ["sidereal"]
CMD ["run"]
