#!/usr/bin/python3
"""A Sidereal plugin that counts on from where its last successful run stopped.

To write your own, change SCHEMA and job. The rest is docs/protocol.md.
"""

import json
import os
import queue
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

if os.environ.get("SIDEREAL_PLUGIN") != "job":
    sys.exit("this is a Sidereal plugin, which the scheduler starts: see ../jobs.yaml")

# This file runs from a copy, so its module is found by the variable.
sys.path.insert(0, os.environ["SIDEREAL_PLUGIN_DIR"])
sys.dont_write_bytecode = True

import grpc
import plugin_pb2 as pb

VERSION = "1.0"
SCHEMA = {
    "type": "object",
    "properties": {
        "steps": {"type": "integer", "minimum": 0, "description": "How far to count. Default: 3."},
        "pause": {"type": "number", "minimum": 0, "description": "Seconds to wait after each step."},
    },
    "additionalProperties": False,
}


def job(data, state, write, cancelled):
    """Does one run, and returns the job's new state. An exception fails the run."""
    count = state.get("count", 0)
    for _ in range(data.get("steps", 3)):
        count += 1
        write(f"{count}\n")
        if cancelled.wait(data.get("pause", 0)):
            raise RuntimeError(f"cancelled at {count}")
    return {"count": count}


def run(start, send, cancelled):
    """Sends a run's output, and then exactly one result."""

    def write(text):
        send(pb.PluginMessage(output=pb.Output(stream=pb.Output.STDOUT, chunk=text.encode())))

    try:
        state = job(json.loads(start.data), json.loads(start.state), write, cancelled)
        result = pb.Result(state=json.dumps(state).encode())
    except Exception as error:
        result = pb.Result(failure=pb.Failure(message=str(error) or repr(error)))
    send(pb.PluginMessage(result=result))


def work(messages, _context):
    """Serves one stream. Its reader has a thread of its own, so as to hear a Cancel."""
    outgoing = queue.Queue(maxsize=16)  # A job that prints faster than the host reads must wait.
    closed = threading.Event()

    def send(message):
        while not closed.is_set():
            try:
                return outgoing.put(message, timeout=1)
            except queue.Full:
                pass

    def read():
        cancelled = threading.Event()
        try:
            for message in messages:
                kind = message.WhichOneof("kind")
                if kind == "start":
                    cancelled = threading.Event()
                    threading.Thread(target=run, args=(message.start, send, cancelled), daemon=True).start()
                elif kind == "cancel":
                    cancelled.set()
        except grpc.RpcError:
            pass  # The host has ended the stream.
        cancelled.set()
        send(None)

    threading.Thread(target=read, daemon=True).start()
    try:
        yield from iter(outgoing.get, None)
    finally:
        closed.set()


def describe(_request, _context):
    return pb.Description(version=VERSION, schema=json.dumps(SCHEMA))


def main():
    # A service manager may signal every process at once. Stopping is the host's business.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)

    methods = {
        "Describe": grpc.unary_unary_rpc_method_handler(
            describe, pb.DescribeRequest.FromString, pb.Description.SerializeToString
        ),
        "Work": grpc.stream_stream_rpc_method_handler(
            work, pb.HostMessage.FromString, pb.PluginMessage.SerializeToString
        ),
    }
    # Each open stream holds a thread. Health checks get gRPC's own UNIMPLEMENTED, which will do.
    server = grpc.server(
        ThreadPoolExecutor(max_workers=10_000),
        [grpc.method_handlers_generic_handler("sidereal.plugin.v1.Plugin", methods)],
    )
    path = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
    server.add_insecure_port("unix:" + path)
    server.start()
    print(f"1|1|unix|{path}|grpc", flush=True)

    lifeline = int(os.environ["SIDEREAL_LIFELINE_FD"])
    os.set_inheritable(lifeline, False)
    while os.read(lifeline, 4096):
        pass
    os._exit(0)  # sys.exit would wait for the streams' threads.


if __name__ == "__main__":
    main()
