//! Rejects training that exceeds main memory, before the operating system kills the process.

use pairlink_core::{Device, Error, Result, Run};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// Checks that main memory can hold the `float_count` floats that `stage` needs at least, if `run` uses the CPU.
///
/// The check runs only on Linux. macOS and Windows grow their swap on demand, so its current size is no limit.
///
/// # Errors
/// Returns [`Error::Unsupported`] if the floats exceed the total of memory and swap, where a cgroup's limit bounds the
/// memory.
pub fn check_memory(stage: &str, float_count: usize, run: &Run) -> Result<()> {
    if run.device() != Device::Cpu || !cfg!(target_os = "linux") {
        return Ok(());
    }
    let required_bytes = (float_count as u64).saturating_mul(size_of::<f32>() as u64);
    match read_memory_capacity().filter(|&capacity| capacity < required_bytes) {
        None => Ok(()),
        Some(capacity) => {
            let [required, available] = [required_bytes, capacity].map(|bytes| bytes as f64 / 1e9);
            Err(Error::Unsupported(format!(
                "{stage} needs at least {required:.1} GB of memory for this graph, but {available:.1} GB is available; \
                 lower dim, or choose another method"
            )))
        }
    }
}

/// Returns the bytes of memory and swap, within the memory limits of this process's cgroup and of the root cgroup, or
/// `None` if the system does not report them.
fn read_memory_capacity() -> Option<u64> {
    let mut system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything())).ok()?;
    let process_limits = sysinfo::get_current_pid().ok().and_then(|pid| {
        let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
        system.process(pid)?.cgroup_limits()
    });
    let limits = [process_limits, system.cgroup_limits()].into_iter().flatten().map(|limits| limits.total_memory);
    let memory = limits.fold(system.total_memory(), u64::min);
    (memory > 0).then(|| memory.saturating_add(system.total_swap()))
}
