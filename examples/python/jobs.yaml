# A plugin in Python. On Debian, from the top of the repository:
#
#   apt-get install python3-grpcio python3-protobuf
#   go run . plugin test examples/python/plugins/sidereal-plugin-count
#   go run . run -f examples/python/jobs.yaml
#
# plugins/plugin_pb2.py is what protoc makes of plugins/proto/plugin.proto.
jobs:
  # Each run counts on from the last, also after a restart.
  - name: count
    plugin: count
    data: {steps: 3, pause: 0.2}
    every: 5s
    start: now

  # This one is cancelled before it ends, so its count is never kept.
  - name: too-slow
    plugin: count
    data: {steps: 10, pause: 1}
    timeout: 2500ms
    at: +2s
