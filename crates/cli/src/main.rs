#![doc = include_str!("../README.md")]

mod args;
mod commands;
mod interrupt;
mod output;

use std::{io, process::ExitCode};

use clap::Parser;

use crate::{args::RunArgs, commands::Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Predicts the missing links of a graph, with calibrated probabilities and explanations.
#[derive(Parser)]
#[command(name = "pairlink", version, max_term_width = 120, after_help = "Start with: pairlink predict EDGES")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text or a table
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

fn main() -> ExitCode {
    let Cli { command, json, run } = Cli::parse();
    let output_format = output::OutputFormat::new(json);
    let run = interrupt::install_handlers().and_then(|()| run.create_run());
    let result = run.and_then(|run| run.install(|| command.run(&run, output_format)));
    let exit_code = match result {
        Ok(()) => ExitCode::SUCCESS,
        // The consumer of standard output, such as `head`, closed the pipe.
        Err(error)
            if error.downcast_ref().is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) if error.is::<interrupt::Interrupted>() => ExitCode::FAILURE,
        Err(error) => {
            output::print_note(format!("error: {}", output::render_error(&error)));
            ExitCode::FAILURE
        }
    };
    interrupt::exit_if_signalled();
    exit_code
}
