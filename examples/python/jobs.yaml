# A plugin in Python. On Debian, from the top of the repository:
#
#   apt-get install python3-grpcio python3-protobuf
#   go run . plugin test examples/python/plugins/sidereal-plugin-count
#   go run . run -f examples/python/jobs.yaml
#
# plugins/sidereal_plugin is a link to the Python SDK.
jobs:
  # Each run continues the previous run's count, even after a restart.
  - name: count
    plugin: count
    data: {steps: 3, pause: 0.2}
    every: 5s
    start: now

  # This job times out, but its checkpoints keep its count.
  - name: too-slow
    plugin: count
    data: {steps: 10, pause: 1}
    timeout: 2500ms
    at: +2s
