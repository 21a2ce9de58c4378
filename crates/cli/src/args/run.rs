//! The flags for the seed, the thread count and the device.

use anyhow::Result;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use pairlink::{Device, Run, devices};

use crate::output;

#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct RunArgs {
    /// The random seed
    #[arg(long, global = true, value_name = "N", default_value_t = Run::default().seed())]
    seed: u64,
    /// The number of threads, which does not change the result [default: every core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<usize>,
    /// The device for neural methods; `pairlink devices` lists the available ones
    #[arg(long, global = true, value_parser = create_device_parser(), default_value_t)]
    device: Device,
}

fn create_device_parser() -> impl TypedValueParser<Value = Device> {
    PossibleValuesParser::new(Device::ALL.map(Device::name))
        .map(|name| Device::ALL.into_iter().find(|device| device.name() == name).expect("clap allows no other name"))
}

impl RunArgs {
    pub fn create_run(&self) -> Result<Run> {
        // An unavailable device is reported before a large file is read.
        devices::hardware(self.device)?;
        let run = output::with_progress_bars(Run::new(self.seed).with_device(self.device));
        Ok(match self.threads {
            Some(threads) => run.with_threads(threads)?,
            None => run,
        })
    }
}
