"""Prints a trace as collapsed stacks, read with Perfetto's own protobuf classes."""

import sys

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def assert_known(message):
    assert len(UnknownFieldSet(message)) == 0, message
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                assert_known(item)


with open(sys.argv[1], "rb") as file:
    trace = Trace.FromString(file.read())
assert_known(trace)
functions, frames, stacks, events, threads = {}, {}, {}, {}, {}
open_slices, last_time = [], 0
for packet in trace.packet:
    data = packet.interned_data
    functions.update({name.iid: name.str.decode() for name in data.function_names})
    frames.update({frame.iid: functions[frame.function_name_id] for frame in data.frames})
    stacks.update({stack.iid: [frames[id] for id in stack.frame_ids] for stack in data.callstacks})
    events.update({name.iid: name.name for name in data.event_names})
    thread = packet.track_descriptor.thread
    threads[thread.tid] = f"[{thread.thread_name} tid={thread.tid}]".replace("[ ", "[")
    if packet.HasField("perf_sample"):
        assert packet.timestamp > 1.5e18
        sample = packet.perf_sample
        root = threads[sample.tid].replace(";", "|")
        print(";".join([root, *stacks[sample.callstack_iid]]).removesuffix(";[no stack]"), 1)
    if packet.HasField("track_event"):
        if packet.timestamp > last_time:
            print(";".join(open_slices), packet.timestamp - last_time)
        last_time = packet.timestamp
        if packet.track_event.type == TrackEvent.TYPE_SLICE_BEGIN:
            open_slices.append(events[packet.track_event.name_iid])
        else:
            open_slices.pop()
assert not open_slices
