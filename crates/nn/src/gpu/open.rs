//! Opens each backend's GPU, once for the process.

use std::{panic, sync::LazyLock};

use burn::tensor::Device;
use cubecl::prelude::*;
use pairlink_core::{Device as DeviceKind, Error, Result};

use super::GpuBuffer;

/// A device and the name of its hardware, or an error message with a hint.
type OpenResult = Result<(Device, String), String>;

#[cfg(feature = "wgpu")]
pub(crate) fn open_wgpu() -> Result<(Device, &'static str)> {
    use burn::tensor::{
        DeviceKind as AdapterKind,
        wgpu::{WgpuInitError, wgpu::DeviceType},
    };

    static DEVICE: LazyLock<OpenResult> = LazyLock::new(|| {
        open_and_probe("update its driver", || match Device::wgpu_options().init_with_setup() {
            Ok((device, setup)) => {
                let adapter = setup.adapter.get_info();
                let software = if adapter.device_type == DeviceType::Cpu { ", emulated on the CPU" } else { "" };
                Ok((device, format!("{} through {:?}{software}", adapter.name, adapter.backend)))
            }
            // The calling program has already opened the device.
            Err(WgpuInitError::Registration { .. }) => Ok(attach_name(Device::wgpu(AdapterKind::DefaultDevice))),
            Err(WgpuInitError::AdapterUnavailable { .. }) => {
                Err("no adapter was found; install your GPU's Vulkan, Metal or DirectX 12 driver, \
                     and check CUBECL_WGPU_DEFAULT_DEVICE if it is set"
                    .into())
            }
            Err(cause) => Err(format!("{cause}; check your GPU's driver")),
        })
    });
    clone_device(DeviceKind::Wgpu, &DEVICE)
}

#[cfg(feature = "cuda")]
pub(crate) fn open_cuda() -> Result<(Device, &'static str)> {
    static DEVICE: LazyLock<OpenResult> = LazyLock::new(|| {
        let hint = "kernels are compiled at run time, which needs the CUDA toolkit's NVRTC library and headers; \
                      install the toolkit, or set CUDA_PATH to it and add its libraries to the library path";
        open_and_probe(hint, || match Device::enumerate(burn::tensor::DeviceType::Cuda).first() {
            Some(device) => Ok(attach_name(device.clone())),
            None => Err("no NVIDIA GPU was found; install a driver under which `nvidia-smi` lists yours".into()),
        })
    });
    clone_device(DeviceKind::Cuda, &DEVICE)
}

fn attach_name(device: Device) -> (Device, String) {
    let name = device.identity().map(|identity| identity.name).unwrap_or_default();
    (device, name)
}

/// Opens a device and checks that it runs a kernel, since a driver may list a GPU for which kernels cannot be compiled.
/// Burn panics on some such failures. `hint` is the advice for both cases.
fn open_and_probe(hint: &str, open: fn() -> OpenResult) -> OpenResult {
    let result = panic::catch_unwind(|| {
        let (device, name) = open()?;
        match run_probe(&device) {
            Ok(()) => Ok((device, name)),
            Err(cause) => Err(format!("{name} cannot run a kernel ({cause}); {hint}")),
        }
    });
    result.unwrap_or_else(|_| Err(format!("its backend failed to start; {hint}")))
}

/// Runs a kernel that uses the features for which a backend may need separate files: the transcendental functions, and
/// TF32, whose CUDA header is representative of the others. It checks the result, because CubeCL reports no error if
/// the kernel compiler panics.
fn run_probe(device: &Device) -> Result<(), String> {
    const INPUT: f32 = 0.5;
    let output = GpuBuffer::upload_to(device, Vec::new()).allocate([1]);
    let client = output.client();
    let uses_tf32 = output.client().properties().supports_type(tf32::elem_type_native());
    compute_probe::launch(client, CubeCount::new_single(), CubeDim::new_single(), output.as_arg(), INPUT, uses_tf32);
    let actual =
        output.to_tensor::<1>().try_into_vec_as::<f32>().map_err(|cause| super::extract_root_cause(&cause))?[0];
    let expected = INPUT.exp() + INPUT.tanh() + INPUT.ln();
    if (actual - expected).abs() < 1e-3 { Ok(()) } else { Err(format!("it computed {actual} instead of {expected}")) }
}

#[cube(launch)]
fn compute_probe(output: &mut [f32], input: f32, #[comptime] uses_tf32: bool) {
    let input = if uses_tf32 { round_to::<tf32>(input) } else { input };
    output[0] = input.exp() + input.tanh() + input.ln();
}

#[cube]
fn round_to<F: Float>(value: f32) -> f32 {
    f32::cast_from(F::cast_from(value))
}

fn clone_device(kind: DeviceKind, result: &'static OpenResult) -> Result<(Device, &'static str)> {
    match result {
        Ok((device, name)) => Ok((device.clone(), name)),
        Err(problem) => Err(Error::Device { device: kind, problem: problem.clone() }),
    }
}
