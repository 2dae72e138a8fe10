//! The command line.

mod access;
mod executor;
mod limits;
mod s3;
mod serve;
mod transfer;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Turns raw text into LLM pre-training data.
#[derive(Parser)]
#[command(version = crate::BUILD)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the HTTP service.
    Serve(Box<serve::Args>),
    /// Move a model onto another tokenizer, by Fast Vocabulary Transfer.
    Transfer(transfer::Args),
    /// Run the tasks of one stage. The service starts this by itself.
    #[command(hide = true)]
    Worker(worker::Args),
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    raise_open_file_limit();
    let outcome = match command {
        Command::Serve(args) => serve::run(*args),
        Command::Transfer(args) => transfer::run(args),
        Command::Worker(args) => return worker::run(args),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Packing holds a file open for each task, and the usual soft limit is only 1,024.
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    // Where this is refused, only corpora of a terabyte and more will notice.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
