from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AddTrigger(_message.Message):
    __slots__ = ["job", "trigger"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    job: str
    trigger: bytes
    def __init__(self, job: _Optional[str] = ..., trigger: _Optional[bytes] = ...) -> None: ...

class AttemptEnded(_message.Message):
    __slots__ = ["attempt_id"]
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    attempt_id: str
    def __init__(self, attempt_id: _Optional[str] = ...) -> None: ...

class Batch(_message.Message):
    __slots__ = ["frames"]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedCompositeFieldContainer[Frame]
    def __init__(self, frames: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ...) -> None: ...

class Call(_message.Message):
    __slots__ = ["add_trigger", "attempt_ended", "checkpoint", "enqueue", "id", "list_jobs", "remove_trigger"]
    ADD_TRIGGER_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_ENDED_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    ENQUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    LIST_JOBS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_TRIGGER_FIELD_NUMBER: _ClassVar[int]
    add_trigger: AddTrigger
    attempt_ended: AttemptEnded
    checkpoint: Checkpoint
    enqueue: Enqueue
    id: int
    list_jobs: ListJobs
    remove_trigger: RemoveTrigger
    def __init__(self, id: _Optional[int] = ..., list_jobs: _Optional[_Union[ListJobs, _Mapping]] = ..., add_trigger: _Optional[_Union[AddTrigger, _Mapping]] = ..., remove_trigger: _Optional[_Union[RemoveTrigger, _Mapping]] = ..., attempt_ended: _Optional[_Union[AttemptEnded, _Mapping]] = ..., enqueue: _Optional[_Union[Enqueue, _Mapping]] = ..., checkpoint: _Optional[_Union[Checkpoint, _Mapping]] = ...) -> None: ...

class Cancel(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Checkpoint(_message.Message):
    __slots__ = ["state"]
    STATE_FIELD_NUMBER: _ClassVar[int]
    state: bytes
    def __init__(self, state: _Optional[bytes] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Description(_message.Message):
    __slots__ = ["holds_lease", "job_types", "schema", "serves_batched_work", "version", "watches_lifeline"]
    HOLDS_LEASE_FIELD_NUMBER: _ClassVar[int]
    JOB_TYPES_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    SERVES_BATCHED_WORK_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WATCHES_LIFELINE_FIELD_NUMBER: _ClassVar[int]
    holds_lease: bool
    job_types: _containers.RepeatedCompositeFieldContainer[JobType]
    schema: str
    serves_batched_work: bool
    version: str
    watches_lifeline: bool
    def __init__(self, version: _Optional[str] = ..., schema: _Optional[str] = ..., watches_lifeline: bool = ..., holds_lease: bool = ..., job_types: _Optional[_Iterable[_Union[JobType, _Mapping]]] = ..., serves_batched_work: bool = ...) -> None: ...

class Enqueue(_message.Message):
    __slots__ = ["at", "inputs", "job", "key", "trigger"]
    AT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    at: _timestamp_pb2.Timestamp
    inputs: bytes
    job: str
    key: str
    trigger: str
    def __init__(self, job: _Optional[str] = ..., inputs: _Optional[bytes] = ..., at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., key: _Optional[str] = ..., trigger: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ["command_failed", "lease_expired", "memory_exceeded", "message", "permanent", "retry_after", "unschedule", "veto"]
    class Unschedule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ALL_TRIGGERS: Failure.Unschedule
    COMMAND_FAILED_FIELD_NUMBER: _ClassVar[int]
    LEASE_EXPIRED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_EXCEEDED_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    NONE: Failure.Unschedule
    PERMANENT_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
    TRIGGER: Failure.Unschedule
    UNSCHEDULE_FIELD_NUMBER: _ClassVar[int]
    VETO_FIELD_NUMBER: _ClassVar[int]
    command_failed: bool
    lease_expired: bool
    memory_exceeded: bool
    message: str
    permanent: bool
    retry_after: _duration_pb2.Duration
    unschedule: Failure.Unschedule
    veto: bool
    def __init__(self, message: _Optional[str] = ..., permanent: bool = ..., retry_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., veto: bool = ..., lease_expired: bool = ..., command_failed: bool = ..., memory_exceeded: bool = ..., unschedule: _Optional[_Union[Failure.Unschedule, str]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ["credit", "id", "message"]
    CREDIT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    credit: int
    id: int
    message: bytes
    def __init__(self, id: _Optional[int] = ..., message: _Optional[bytes] = ..., credit: _Optional[int] = ...) -> None: ...

class HostMessage(_message.Message):
    __slots__ = ["cancel", "reply", "start"]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    cancel: Cancel
    reply: Reply
    start: Start
    def __init__(self, start: _Optional[_Union[Start, _Mapping]] = ..., cancel: _Optional[_Union[Cancel, _Mapping]] = ..., reply: _Optional[_Union[Reply, _Mapping]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ["description", "key", "paused", "plugin", "triggers"]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_FIELD_NUMBER: _ClassVar[int]
    TRIGGERS_FIELD_NUMBER: _ClassVar[int]
    description: str
    key: str
    paused: bool
    plugin: str
    triggers: _containers.RepeatedCompositeFieldContainer[Trigger]
    def __init__(self, key: _Optional[str] = ..., description: _Optional[str] = ..., plugin: _Optional[str] = ..., paused: bool = ..., triggers: _Optional[_Iterable[_Union[Trigger, _Mapping]]] = ...) -> None: ...

class JobType(_message.Message):
    __slots__ = ["name", "schema"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    name: str
    schema: str
    def __init__(self, name: _Optional[str] = ..., schema: _Optional[str] = ...) -> None: ...

class Lease(_message.Message):
    __slots__ = ["cancel_at", "kill_at"]
    CANCEL_AT_FIELD_NUMBER: _ClassVar[int]
    KILL_AT_FIELD_NUMBER: _ClassVar[int]
    cancel_at: int
    kill_at: int
    def __init__(self, cancel_at: _Optional[int] = ..., kill_at: _Optional[int] = ...) -> None: ...

class ListJobs(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Output(_message.Message):
    __slots__ = ["chunk", "stream"]
    class Stream(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    LOG: Output.Stream
    STDERR: Output.Stream
    STDOUT: Output.Stream
    STREAM_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    stream: Output.Stream
    def __init__(self, stream: _Optional[_Union[Output.Stream, str]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class PluginMessage(_message.Message):
    __slots__ = ["call", "group_ended", "group_started", "output", "progress", "result", "stop_within", "unkillable"]
    CALL_FIELD_NUMBER: _ClassVar[int]
    GROUP_ENDED_FIELD_NUMBER: _ClassVar[int]
    GROUP_STARTED_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    STOP_WITHIN_FIELD_NUMBER: _ClassVar[int]
    UNKILLABLE_FIELD_NUMBER: _ClassVar[int]
    call: Call
    group_ended: int
    group_started: int
    output: Output
    progress: Progress
    result: Result
    stop_within: _duration_pb2.Duration
    unkillable: str
    def __init__(self, output: _Optional[_Union[Output, _Mapping]] = ..., result: _Optional[_Union[Result, _Mapping]] = ..., group_started: _Optional[int] = ..., group_ended: _Optional[int] = ..., call: _Optional[_Union[Call, _Mapping]] = ..., unkillable: _Optional[str] = ..., stop_within: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ["done", "message", "total"]
    DONE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    done: int
    message: str
    total: int
    def __init__(self, done: _Optional[int] = ..., total: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class RemoveTrigger(_message.Message):
    __slots__ = ["job", "trigger"]
    JOB_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    job: str
    trigger: str
    def __init__(self, job: _Optional[str] = ..., trigger: _Optional[str] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ["ended", "error", "id", "jobs", "more"]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    ended: bool
    error: str
    id: int
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    more: bool
    def __init__(self, id: _Optional[int] = ..., error: _Optional[str] = ..., jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., more: bool = ..., ended: bool = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ["failure", "results", "skip", "state", "usage"]
    class ResultsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    failure: Failure
    results: _containers.ScalarMap[str, str]
    skip: bool
    state: bytes
    usage: Usage
    def __init__(self, failure: _Optional[_Union[Failure, _Mapping]] = ..., state: _Optional[bytes] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., results: _Optional[_Mapping[str, str]] = ..., skip: bool = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ["attempt", "attempt_id", "cancel_grace", "command_id", "data", "dir", "event", "input_is_json", "inputs", "job", "job_type", "last_attempt", "last_success_at", "lease", "listener", "max_memory", "next_at", "partition", "previous_at", "recovering", "run", "scheduled_at", "state", "state_dir", "timeout", "trace_parent", "trigger", "veto", "watch_file"]
    class InputIsJsonEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bool
        def __init__(self, key: _Optional[str] = ..., value: bool = ...) -> None: ...
    class InputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_ID_FIELD_NUMBER: _ClassVar[int]
    CANCEL_GRACE_FIELD_NUMBER: _ClassVar[int]
    COMMAND_ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DIR_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_IS_JSON_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JOB_TYPE_FIELD_NUMBER: _ClassVar[int]
    LAST_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    LAST_SUCCESS_AT_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    LISTENER_FIELD_NUMBER: _ClassVar[int]
    MAX_MEMORY_FIELD_NUMBER: _ClassVar[int]
    NEXT_AT_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_AT_FIELD_NUMBER: _ClassVar[int]
    RECOVERING_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_AT_FIELD_NUMBER: _ClassVar[int]
    STATE_DIR_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    TRACE_PARENT_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    VETO_FIELD_NUMBER: _ClassVar[int]
    WATCH_FILE_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    attempt_id: str
    cancel_grace: _duration_pb2.Duration
    command_id: str
    data: bytes
    dir: bytes
    event: bytes
    input_is_json: _containers.ScalarMap[str, bool]
    inputs: _containers.ScalarMap[str, bytes]
    job: str
    job_type: str
    last_attempt: bool
    last_success_at: _timestamp_pb2.Timestamp
    lease: Lease
    listener: str
    max_memory: int
    next_at: _timestamp_pb2.Timestamp
    partition: str
    previous_at: _timestamp_pb2.Timestamp
    recovering: bool
    run: str
    scheduled_at: _timestamp_pb2.Timestamp
    state: bytes
    state_dir: bytes
    timeout: _duration_pb2.Duration
    trace_parent: str
    trigger: str
    veto: bool
    watch_file: bytes
    def __init__(self, run: _Optional[str] = ..., job: _Optional[str] = ..., trigger: _Optional[str] = ..., scheduled_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., previous_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., next_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., attempt: _Optional[int] = ..., dir: _Optional[bytes] = ..., data: _Optional[bytes] = ..., cancel_grace: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., inputs: _Optional[_Mapping[str, bytes]] = ..., input_is_json: _Optional[_Mapping[str, bool]] = ..., recovering: bool = ..., last_attempt: bool = ..., last_success_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., watch_file: _Optional[bytes] = ..., event: _Optional[bytes] = ..., veto: bool = ..., state: _Optional[bytes] = ..., trace_parent: _Optional[str] = ..., lease: _Optional[_Union[Lease, _Mapping]] = ..., timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., command_id: _Optional[str] = ..., job_type: _Optional[str] = ..., listener: _Optional[str] = ..., max_memory: _Optional[int] = ..., attempt_id: _Optional[str] = ..., state_dir: _Optional[bytes] = ..., partition: _Optional[str] = ...) -> None: ...

class Trigger(_message.Message):
    __slots__ = ["added", "description", "name", "next"]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    added: bool
    description: str
    name: str
    next: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., next: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., added: bool = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ["cpu", "peak_memory"]
    CPU_FIELD_NUMBER: _ClassVar[int]
    PEAK_MEMORY_FIELD_NUMBER: _ClassVar[int]
    cpu: _duration_pb2.Duration
    peak_memory: int
    def __init__(self, cpu: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., peak_memory: _Optional[int] = ...) -> None: ...
