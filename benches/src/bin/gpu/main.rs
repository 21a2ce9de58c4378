//! Checks and times the GPU that `PAIRLINK_DEVICE` names. `benches/peers/gpu.py` needs no other program.

mod check;
mod methods;
#[cfg(all(test, feature = "wgpu"))]
mod on_wgpu;
mod operations;
mod profile;
mod sampling;
mod speed;
mod step_costs;

use std::{error::Error, path::Path, process::ExitCode};

use pairlink::{
    Device, Run, SplitFolder,
    core::TrainSet,
    devices,
    eval::{Split, SplitOptions},
};
use pairlink_nn::Precision;
use serde_json::json;

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: PAIRLINK_DEVICE=wgpu|cuda gpu COMMAND
  parity [METHOD|operations|sampling]        compare the device with the CPU
  steps SPLIT_DIR                            count each method's launches, uploads and synchronisations in a step
  speed conpi|slice SPLIT_DIR BATCH_SIZE...  print pairs per second at each precision, as JSON
  profile conpi|slice SPLIT_DIR BATCH_SIZE PRECISION    time each kernel
  products                                   time our matrix product beside Burn's
  graph DIR NODES EDGES                      write a split of a generated graph";

type CommandResult = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    run_command().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn parse_count(name: &str, text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|&count| count >= 2);
    count.ok_or_else(|| format!("{name} must be an integer of at least 2, but is {text:?}"))
}

fn run_command() -> CommandResult {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let run = pairlink_benches::create_run()?;
    let read_graph = |directory| SplitFolder::read(Path::new(directory), &Default::default()).map(|split| split.train);
    let measure = |method, graph: &_, batch_size, precision| {
        let workload = speed::Workload { graph, batch_size, precision, run: &run };
        if method == "conpi" { workload.measure_conpi() } else { workload.measure_slice() }
    };
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["graph", directory, nodes, edges] => {
            let graph =
                pairlink_benches::generate_power_law_graph(parse_count("NODES", nodes)?, parse_count("EDGES", edges)?);
            SplitFolder::write(&Split::new(&graph, &SplitOptions::default(), &run)?, Path::new(directory))?;
        }
        _ if run.device() == Device::Cpu => return Err(USAGE.into()),
        ["parity", ref selection @ ..] if selection.len() <= 1 => check_parity(selection.first().copied(), &run)?,
        ["steps", directory] => print_step_costs(&TrainSet::new(&read_graph(directory)?), &run)?,
        ["speed", method @ ("conpi" | "slice"), directory, ref batch_sizes @ ..] if !batch_sizes.is_empty() => {
            let batch_sizes = batch_sizes.iter().map(|text| parse_count("BATCH_SIZE", text));
            let batch_sizes = batch_sizes.collect::<Result<Vec<_>, _>>()?;
            let graph = read_graph(directory)?;
            for precision in Precision::ALL {
                if !operations::is_precision_applied(precision, &run)? {
                    eprintln!("skipped {precision:?}, which the device computes as F32");
                    continue;
                }
                for &batch_size in &batch_sizes {
                    match measure(method, &graph, batch_size, precision) {
                        Err(pairlink::Error::Unsupported(reason)) => eprintln!("skipped, since {reason}"),
                        rates => {
                            let [training, scoring] = rates?;
                            println!(
                                "{}",
                                json!({"precision": precision, "batch_size": batch_size, "train_per_s": training, "score_per_s": scoring})
                            );
                        }
                    }
                }
            }
        }
        ["profile", method @ ("conpi" | "slice"), directory, batch_size, precision] => {
            let graph = read_graph(directory)?;
            let precision = serde_json::from_value(precision.into())?;
            let batch_size = parse_count("BATCH_SIZE", batch_size)?;
            profile::profile_kernels(|| measure(method, &graph, batch_size, precision))?;
        }
        ["products"] => profile::compare_products(&run)?,
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn check_parity(selection: Option<&str>, run: &Run) -> CommandResult {
    println!("{}: {}", run.device(), devices::hardware(run.device())?);
    let is_selected = |name: &str| selection.is_none_or(|selection| selection == name);
    let operation_checks = is_selected("operations").then(|| operations::run_checks(run));
    let sampling_checks = is_selected("sampling").then(|| sampling::run_checks(run));
    let method_checks = methods::list_gpu_methods()
        .filter(|method| is_selected(method.name()))
        .map(|method| methods::run_checks(&*method, run));
    let mut results = Vec::new();
    for checks in operation_checks.into_iter().chain(sampling_checks).chain(method_checks) {
        for check in checks? {
            println!("{check}");
            results.push(check.is_passed());
        }
    }
    match results.iter().filter(|&&passed| !passed).count() {
        _ if results.is_empty() => {
            let names = Vec::from_iter(methods::list_gpu_methods().map(|method| method.name()));
            Err(format!("the selection must be operations, sampling, {}", names.join(", ")).into())
        }
        0 => Ok(()),
        failure_count => Err(format!("{failure_count} of {} checks failed", results.len()).into()),
    }
}

fn print_step_costs(data: &TrainSet, run: &Run) -> CommandResult {
    println!("{:16} {:28} {:>9} {:>15} {:>14}", "method", "stage", "launches", "bytes uploaded", "synchronising");
    for method in methods::list_gpu_methods() {
        for stage in step_costs::measure_step_costs(&*methods::limit_to_one_epoch(&*method)?, data, run)?.1 {
            let step_costs::StageCosts { name, launch_count, uploaded_bytes, sync_fraction } = stage;
            let percentage = 100.0 * sync_fraction;
            println!("{:16} {name:28} {launch_count:9} {uploaded_bytes:15} {percentage:13.1}%", method.name());
        }
    }
    Ok(())
}
