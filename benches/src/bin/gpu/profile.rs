//! Profiles a GPU: by kernel, and in matrix products against Burn's own.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cubecl::logging::{LaunchObservation, LaunchObserver, TimingMethod, TimingRequest};
use pairlink_core::{Result, Run};
use pairlink_nn::{
    Precision,
    burn::tensor::{DType, Tensor},
    device, floats, matmul, sample_uniform_tensor,
};

/// The duration of each launch, by kernel.
#[derive(Default)]
struct KernelTimer(Mutex<BTreeMap<&'static str, Vec<Duration>>>);

impl LaunchObserver for KernelTimer {
    fn launched(&self, _: &'static str) {}

    fn timing(&self) -> TimingRequest {
        TimingRequest::Resolved
    }

    fn timed(&self, kernel: &'static str, duration: Duration, _: TimingMethod) {
        self.0.lock().expect("the mutex is not poisoned").entry(kernel).or_default().push(duration);
    }
}

/// Calls `work` with every launch timed alone, and prints each kernel's launches and their median and 90th percentile.
pub fn profile_kernels<T>(work: impl FnOnce() -> T) -> T {
    let timer = Arc::new(KernelTimer::default());
    let observation = LaunchObservation::new(timer.clone());
    let result = work();
    drop(observation);
    for (kernel, durations) in timer.0.lock().expect("the mutex is not poisoned").iter_mut() {
        durations.sort();
        let name = kernel.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(kernel);
        let [median, high] = [5, 9].map(|tenths| durations[durations.len() * tenths / 10]);
        println!("{name:32} {:8} {median:10.1?} {high:10.1?}", durations.len());
    }
    result
}

/// Prints the microseconds of a forward and a backward pass through a product, for Pairlink's and for Burn's.
pub fn compare_products(gpu: &Run) -> Result<()> {
    const REPEAT_COUNT: u32 = 20;
    type Multiply = fn(Tensor<2>, Tensor<2>) -> Tensor<2>;
    let variants: [(&str, Multiply); 5] = [
        ("f32", |left, right| Precision::F32.scope(|| matmul(left, right))),
        ("tf32", |left, right| Precision::Tf32.scope(|| matmul(left, right))),
        ("bf16", |left, right| Precision::Bf16.scope(|| matmul(left, right))),
        ("Burn, tf32", |left, right| left.matmul(right)),
        ("Burn, bf16", |left, right| left.cast(DType::BF16).matmul(right.cast(DType::BF16)).cast(DType::F32)),
    ];
    let device = device(gpu)?;
    let mut rng = gpu.rng("benchmark", 0, 0);
    println!("{:20} {:12} {:>10} {:>10}", "m × k × n", "product", "forward", "both");
    for [m, k, n] in [[1024, 384, 128], [10_000, 128, 128], [1536, 128, 512], [24_576, 128, 512], [24_576, 1024, 1024]]
    {
        let inputs = [[m, k], [k, n]].map(|shape| sample_uniform_tensor(shape, 1.0, &mut rng, &device));
        for (name, multiply) in variants {
            let run_forward = || multiply(inputs[0].clone(), inputs[1].clone());
            let run_both = || {
                let [left, right] = inputs.clone().map(|input| input.autodiff().require_grad());
                right.grad(&multiply(left, right.clone()).backward()).expect("it is tracked")
            };
            let measure = |launch: &dyn Fn() -> Tensor<2>| -> Result<f64> {
                let run_batch =
                    || (0..REPEAT_COUNT).map(|_| launch()).reduce(|_, last| last).expect("there are repeats");
                floats(run_batch().narrow(0, 0, 1))?;
                let start = Instant::now();
                floats(run_batch().narrow(0, 0, 1))?;
                Ok((start.elapsed() / REPEAT_COUNT).as_secs_f64() * 1e6)
            };
            let shape = format!("{m} × {k} × {n}");
            println!("{shape:20} {name:12} {:10.0} {:10.0}", measure(&run_forward)?, measure(&run_both)?);
        }
    }
    Ok(())
}
