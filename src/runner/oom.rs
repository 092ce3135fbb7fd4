//! Notices the kernel killing a process of this container for lack of memory.
//!
//! Under cgroup v2 the kubelet has the whole container killed. Under v1, or with
//! `singleProcessOOMKill`, only one process dies and Kubernetes says nothing.

const COUNTERS: [&str; 2] = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];

/// How many kills there have been.
pub fn kills() -> u64 {
    let counter = |path| {
        let text = std::fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    };
    COUNTERS.into_iter().find_map(counter).unwrap_or(0)
}
