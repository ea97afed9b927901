//! This machine.

pub fn name() -> Option<String> {
    sysinfo::System::host_name().filter(|name| !name.is_empty())
}

/// All that it has, or that its container may use.
pub fn memory_bytes() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    (system.cgroup_limits()).map_or(system.total_memory(), |limits| limits.total_memory)
}
