CREATE TABLE IF NOT EXISTS {database}.builds (
    id String,
    started DateTime,
    started_ms Int64,
    wall_ms UInt64,
    build UInt32,
    project String,
    tasks Array(String),
    kind String,
    outcome String,
    cold UInt8,
    work String,
    executed_tasks UInt64,
    cached_tasks UInt64,
    up_to_date_tasks UInt64,
    label String,
    commit String,
    branch String,
    host_role String,
    host String,
    parallel String,
    configuration_cache String,
    experiment String,
    categories Nested(name String, wall_ms UInt64),
    owners Nested(name String, wall_ms UInt64),
    costs Nested(is_root UInt8, id String, owner String, cost_ms UInt64, is_fault UInt8),
    received DateTime DEFAULT now(),
    copy UInt64 DEFAULT rand64()
) ENGINE = ReplacingMergeTree(copy) PARTITION BY toYYYYMM(started) ORDER BY (started, id)
SETTINGS index_granularity = 1024;

CREATE TABLE IF NOT EXISTS {database}.tasks (
    build_id String,
    started DateTime,
    project String,
    position UInt32,
    task String,
    type String,
    outcome String,
    start_ms Int64,
    wall_ms UInt64
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(started) ORDER BY (started, build_id, position);

CREATE TABLE IF NOT EXISTS {database}.findings (
    build_id String,
    started DateTime,
    project String,
    position UInt32,
    id String,
    owner String,
    cost_ms UInt64
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(started) ORDER BY (started, build_id, position);

CREATE TABLE IF NOT EXISTS {database}.roots (
    build_id String,
    started DateTime,
    project String,
    position UInt32,
    task String,
    reason String,
    cost_ms UInt64,
    is_fault UInt8
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(started) ORDER BY (started, build_id, position);
