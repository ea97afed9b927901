"""Constructs Android's kinds of file, at any size."""

import io
import struct
import zipfile
import zlib

METHODS_PER_CLASS = 8
FRAME_COLUMNS = (
    "Flags,IntendedVsync,Vsync,HandleInputStart,AnimationStart,PerformTraversalsStart,DrawStart,SyncQueued,"
    "SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted,GpuCompleted,FrameDeadline,FrameInterval,"
)
MESSAGES = [
    (
        "Alloc young concurrent copying GC freed 101481(5091KB) AllocSpace objects, 7(344KB) LOS objects,"
        " 49% free, 24MB/48MB, paused 68us,1.2ms total 103.364ms"
    ),
    "Weak pointer dereference blocked for 35 milliseconds.",
    "WaitForGcToComplete blocked Alloc on Background for 21.5ms",
    "Clamp target GC heap from 520MB to 512MB",
    "Start proc 100:com.example.app/u0a31 for activity",
    *["onReceive: action=android.intent.action.BATTERY_CHANGED level=80"] * 5,
]
# One collection, as threads and their marks.
MARKS = [
    (110, "B|100|Background concurrent copying GC"),
    (110, "B|100|Mutator threads suspended for ScopedPause"),
    (110, "E|100"),
    (110, "B|100|Marking from 3 / 70 finalizers"),
    (100, "B|100|GetReferent blocked"),
    (110, "E|100"),
    (100, "E|100"),
    (110, "C|100|Heap size (KB)|4000"),
    (110, "E|100"),
    *[(100, "B|100|Choreographer#doFrame"), (100, "E|100")] * 10,
]


def gfxinfo(dumps: int) -> bytes:
    """Polls of one window, with 20 new frames in each and both kinds of table."""
    lines = []
    for dump in range(dumps):
        frames = 20 * (dump + 1)
        lines += [f"Uptime: {dump} Realtime: {dump}", "** Graphics info for pid 100 [com.example.app] **"]
        lines += ["Stats since: 5ns", f"Total frames rendered: {frames}", "Janky frames: 2 (10.00%)"]
        lines += ["90th percentile: 9ms", "Number Slow UI thread: 1", f"HISTOGRAM: 5ms={frames - 2} 9ms=2"]
        lines += ["Profile data in ms:", "\tapp/Main/android.view.ViewRootImpl@1 (visibility=0)"]
        lines += ["\tDraw\tPrepare\tProcess\tExecute", *["\t1.50\t0.20\t3.10\t0.90"] * 20]
        lines += ["---PROFILEDATA---", FRAME_COLUMNS]
        for number in range(frames - 20, frames):
            start = 314_856_675_367_713 + number * 8_333_333
            end = start + 6_000_000 + number * 791_903 % 12_000_000
            steps = [start + step * 500_000 for step in range(9)]
            lines.append("".join(f"{n}," for n in [0, start, *steps, end, end, start + 16_666_666, 8_333_333]))
        lines.append("---PROFILEDATA---\n")
    return "\n".join(lines).encode()


def logcat(collections: int) -> bytes:
    lines = (f"12-08 12:20:00.{at:03}   100   {100 + at} I com.example.app: {m}\n" for at, m in enumerate(MESSAGES))
    return "".join(lines).encode() * collections


def atrace(collections: int) -> bytes:
    lines = (
        f"  com.example-{tid} (  100) [001] ...1 {50 + second}.{at:03}000: tracing_mark_write: {mark}\n"
        for second in range(collections)
        for at, (tid, mark) in enumerate(MARKS)
    )
    return b"# tracer: nop\n" + "".join(lines).encode()


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def perfetto(collections: int) -> bytes:
    """Every second packet of marks is compressed."""
    packets = [field(1, field(2, field(1, field(1, 100) + field(3, b"com.example.app"))))]
    packets += [field(1, field(39, field(1, field(2, 200) + field(8, m.encode())))) for m in MESSAGES[1:4]]
    prints = [field(2, tid) + field(3, field(2, f"{mark}\n".encode())) for tid, mark in MARKS]
    for second in range(collections):
        events = (field(2, field(1, second * 10**9 + at * 10**6) + rest) for at, rest in enumerate(prints))
        packet = field(1, field(1, b"".join(events)))
        packets.append(field(1, field(50, zlib.compress(packet, 1))) if second % 2 else packet)
    return b"".join(packets)


def words(width: str, *values: int) -> bytes:
    return struct.pack(f"<{len(values)}{width}", *values)


def dex(package: int, classes: int) -> bytes:
    """The tables that name `Lp<package>/c<n>;->m<n>()V`, without code."""
    names = [f"Lp{package}/c{n};" for n in range(classes)] + ["V"] + [f"m{n}" for n in range(METHODS_PER_CLASS)]
    counts = [len(names), classes + 1, 1, 0, classes * METHODS_PER_CLASS, classes]
    starts = [0x70]
    for count, width in zip(counts, [4, 4, 12, 8, 8, 32], strict=True):
        starts.append(starts[-1] + count * width)
    data = bytearray()

    def place(item: bytes) -> int:
        data.extend(item)
        return starts[-1] + len(data) - len(item)

    tables = [words("I", place(varint(len(name)) + name.encode() + b"\0")) for name in names]
    tables += [words("I", *range(classes + 1)), words("I", classes, classes, 0)]
    for owner in range(classes):
        tables += [words("H", owner, 0) + words("I", classes + 1 + n) for n in range(METHODS_PER_CLASS)]
    for owner in range(classes):
        steps = [owner * METHODS_PER_CLASS] + [1] * (METHODS_PER_CLASS - 1)
        members = bytes([0, 0, 0, METHODS_PER_CLASS]) + b"".join(varint(step) + b"\1\0" for step in steps)
        tables.append(words("I", owner, 1, 0, 0, 0, 0, place(members), 0))
    header = b"dex\n035\0".ljust(0x20, b"\0") + words("I", starts[-1] + len(data), 0x70, 0x12345678, 0, 0, 0)
    header += b"".join(words("I", count, start) for count, start in zip(counts, starts, strict=False))
    return header.ljust(0x70, b"\0") + b"".join(tables) + data


def profile(version: str, dex_files: list[bytes], classes: int) -> bytes:
    """Lists every class, every method as startup, and each class's first as hot, with an inline cache."""
    methods, key = classes * METHODS_PER_CLASS, b"classes.dex"
    class_steps = words("H", 0, *[1] * (classes - 1))
    bitmap = b"\xff" * (methods // 8) + bytes(methods // 8)
    cache = b"\1\0\1\0\0" if version == "010" else b"\1\0\0"
    hot = b"".join(words("H", METHODS_PER_CLASS * bool(n), 1, 4) + cache for n in range(classes))
    sums = [zlib.crc32(file) for file in dex_files]
    if version == "010":
        body = b"".join(words("H", len(key), classes) + words("I", len(hot), crc, methods) + key for crc in sums)
        body += (hot + class_steps + bitmap) * len(sums)
        packed = zlib.compress(body)
        return b"pro\x00010\0" + bytes([len(sums)]) + words("I", len(body), len(packed)) + packed
    listed = b"".join(words("I", crc, classes + 1, methods) + words("H", len(key)) + key for crc in sums)
    flagged = words("H", 7) + bitmap + hot
    sections = {
        0: words("H", len(sums)) + listed,
        2: b"".join(words("H", n, classes) + class_steps for n in range(len(sums))),
        3: b"".join(words("H", n) + words("I", len(flagged)) + flagged for n in range(len(sums))),
    }
    table, offset = b"", 12 + 16 * len(sections)
    for kind, section in sections.items():
        table += words("I", kind, offset, len(section), 0)
        offset += len(section)
    return b"pro\x00015\0" + words("I", len(sections)) + table + b"".join(sections.values())


def zipped(files: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def apk(count: int, classes: int) -> bytes:
    code = {f"classes{n + 1 if n else ''}.dex": dex(n, classes) for n in range(count)}
    return zipped({**code, "assets/dexopt/baseline.prof": profile("010", list(code.values()), classes)})


def rules(classes: int) -> bytes:
    lines = (f"Lp0/c{n};\nHSPLp0/c{n};->m0()V\nSLp0/c{n};->m?(**)**\n" for n in range(classes))
    return "".join(lines).encode()


def mapping(classes: int) -> bytes:
    note = '      # {"id":"com.android.tools.r8.residualsignature","signature":"()V"}\n'
    members = "".join(
        f"    1:4:int com.example.Util.twice(int):7:7 -> m{n}\n    1:4:void work{n}(java.lang.String):20 -> m{n}\n{note}"
        for n in range(METHODS_PER_CLASS)
    )
    return "".join(f"com.example.Type{n} -> p0.c{n}:\n    int count -> a\n{members}" for n in range(classes)).encode()
