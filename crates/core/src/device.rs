//! The compute device of neural methods.

use std::fmt;

use pairlink_graph::{Hint, HintValue};

/// The device on which neural methods compute. Each GPU backend needs the Cargo feature of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, on the run's threads.
    #[default]
    Cpu,
    /// A GPU of any vendor, through Vulkan, Metal or DirectX 12.
    Wgpu,
    /// An NVIDIA GPU, through CUDA.
    Cuda,
}

impl Device {
    /// All devices, including those that this build or this machine does not have.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Wgpu, Self::Cuda];

    /// Refers to selecting the CPU.
    pub const CPU_HINT: Hint = Hint::new("device", HintValue::Choice("cpu"), "Run::with_device(Device::Cpu)");

    /// Returns the name by which users select the device.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Wgpu => "wgpu",
            Self::Cuda => "cuda",
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
