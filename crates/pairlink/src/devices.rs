//! Reports which devices are available, and on which of them a method runs.
//!
//! ```
//! use pairlink::{Device, Run, devices};
//!
//! let gpu = [Device::Cuda, Device::Wgpu].into_iter().find(|&device| devices::hardware(device).is_ok());
//! let run = Run::new(0).with_device(gpu.unwrap_or(Device::Cpu));
//! ```

use pairlink_core::{AnyMethod, Device, Result, Run};

/// Returns the name of the hardware that `device` uses.
///
/// # Errors
///
/// Returns [`Error::Device`](crate::Error::Device) if this build has no backend for `device`, or no such GPU is usable.
pub fn hardware(device: Device) -> Result<&'static str> {
    match device {
        Device::Cpu => Ok("the CPU"),
        #[cfg(any(feature = "wgpu", feature = "cuda"))]
        gpu => pairlink_nn::get_hardware_name(gpu),
        #[cfg(not(any(feature = "wgpu", feature = "cuda")))]
        gpu => Err(gpu.create_missing_backend_error()),
    }
}

/// Returns a sentence that says which parts of `method` run on the GPU of `run`, or `None` if `run` uses the CPU.
///
/// # Errors
///
/// Returns the errors of [`hardware`].
pub fn placement(method: &dyn AnyMethod, run: &Run) -> Result<Option<String>> {
    let name = method.name();
    let device = run.device();
    let device_label = format!("{device} ({})", hardware(device)?);
    Ok((device != Device::Cpu).then(|| match &method.list_gpu_methods()[..] {
        [] => format!("{name} has no GPU path, and runs on the CPU"),
        [first, ..] if *first == name => format!("{name} runs on {device_label}"),
        sub_methods => format!("{name} runs on the CPU, with {} on {device_label}", sub_methods.join(" and ")),
    }))
}
