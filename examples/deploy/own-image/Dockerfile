# For jobs that need your application's code and tools. The binary is static,
# so any Linux image will do. A command with a pipeline needs bash, or a /bin/sh
# that has pipefail. With the images my-app and sidereal built:
#
#   docker build -t my-app-jobs .
#   docker run --stop-timeout 40 -v my-app-jobs:/var/lib/sidereal my-app-jobs
ARG APP_IMAGE=my-app
ARG SIDEREAL_IMAGE=sidereal
FROM ${SIDEREAL_IMAGE} AS scheduler

FROM ${APP_IMAGE}
COPY --from=scheduler /usr/local/bin/sidereal /usr/local/bin/sidereal
COPY jobs/ /etc/sidereal/

# Name the user that your application runs as, on both lines.
COPY --from=scheduler --chown=1000:1000 /var/lib/sidereal /var/lib/sidereal
USER 1000:1000

ENV SIDEREAL_CONFIG=/etc/sidereal \
    SIDEREAL_STATE_DIR=/var/lib/sidereal
VOLUME /var/lib/sidereal
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["sidereal", "health"]
ENTRYPOINT ["sidereal"]
CMD ["run"]
