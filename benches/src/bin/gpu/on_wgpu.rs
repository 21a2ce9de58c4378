//! The checks on WGPU, and the behaviour at a device's limits. Those that use the device fail on a machine with no
//! adapter.

use std::{sync::Arc, time::Instant};

use pairlink::{AnyMethod, Device, Error, Run, core::Vectors};
use pairlink_nn::{Shards, burn::tensor::Tensor, device, floats, table};

use crate::{check::Check, methods, operations, sampling};

fn create_gpu_run() -> Run {
    Run::new(0).with_device(Device::Wgpu)
}

#[track_caller]
fn assert_pass(checks: &[Check]) {
    checks.iter().for_each(|check| println!("{check}"));
    assert!(!checks.is_empty() && checks.iter().all(Check::is_passed));
}

#[test]
fn operations_match_cpu_forward_and_backward() {
    assert_pass(&operations::run_checks(&create_gpu_run()).unwrap());
}

#[test]
fn sampled_batches_are_valid_uniform_and_train_as_on_cpu() {
    assert_pass(&sampling::run_checks(&create_gpu_run()).unwrap());
}

#[test]
fn neural_methods_match_cpu_learn_and_transfer_between_devices() {
    // One at a time: threads that share a busy device wait for it by spinning.
    let checks = |method: Arc<dyn AnyMethod>| {
        let start = Instant::now();
        let checks = methods::run_checks(&*method, &create_gpu_run()).unwrap();
        println!("{} took {:.0?}", method.name(), start.elapsed());
        checks
    };
    assert_pass(&Vec::from_iter(methods::list_gpu_methods().flat_map(checks)));
}

#[test]
fn parity_rejects_small_error_nan_missing_value_and_all_zeros() {
    let passes = |gpu: &[f32], cpu: &[f32]| Check::from_parity("", &[gpu.to_vec()], &[cpu.to_vec()]).is_passed();
    assert!(passes(&[2.0, 1.0001], &[2.0, 1.0]));
    for gpu in [&[2.0, 1.0003][..], &[f32::NAN, 1.0], &[2.0]] {
        assert!(!passes(gpu, &[2.0, 1.0]));
    }
    assert!(!passes(&[0.0], &[0.0]));
}

#[test]
fn parity_tolerance_is_relative_to_gradient_scale() {
    let passes =
        |gpu: [f32; 2], cpu: [f32; 2]| Check::from_parity("", &gpu.map(|x| vec![x]), &cpu.map(|x| vec![x])).is_passed();
    assert!(!passes([2.001e-7, 1e-7], [2e-7, 1e-7]) && !passes([2e-7, 1.001e-7], [2e-7, 1e-7]));
    assert!(!passes([1e-3, -1e-8], [1e-3, 1e-8]) && passes([1e-3, -1e-10], [1e-3, 1e-10]));
}

#[test]
fn shard_size_follows_max_buffer_size() {
    let device = device(&create_gpu_run()).unwrap();
    let run = create_gpu_run().with_threads(2).unwrap();
    let size = |floats_per_item| run.install(|| Shards { cpu_item_count: 64, floats_per_item }.compute_size(&device));
    assert!(size(1) > 4096 && size(1 << 18) == 2 * size(1 << 19) + size(1 << 18) % 2 && size(1 << 40) == 1);
}

#[test]
fn table_exceeding_max_buffer_size_is_rejected() {
    // Just over 4 GiB, of zeros that are never touched.
    let vectors = Vectors::new(1024, vec![0.0; (1 << 30) + 1024]).unwrap();
    let error = table(&vectors, &device(&create_gpu_run()).unwrap()).unwrap_err().to_string();
    assert!(
        error.contains("take 4097 MiB") && error.contains("lower dim, or use `Run::with_device(Device::Cpu)"),
        "{error}"
    );
}

#[test]
fn oversized_result_is_an_error_and_device_stays_usable() {
    let device = device(&create_gpu_run()).unwrap();
    let column = Tensor::<2>::ones([1 << 19, 1], &device);
    let error = floats((column.clone() * column.clone().transpose()).narrow(0, 1, 1).narrow(1, 1, 1)).unwrap_err();
    assert!(matches!(error, Error::Device { .. }));
    assert!(error.to_string().starts_with("device wgpu: can't allocate buffer of size: 1099511627776; if"), "{error}");
    assert_eq!(floats(column.narrow(0, 0, 1)).unwrap(), [1.0]);
}
