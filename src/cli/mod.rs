//! Parses the command line, and runs the command that it names.

mod access;
mod device;
mod executor;
mod limits;
mod run;
mod runtime;
mod s3;
mod serve;
mod server;
mod transfer;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Turns raw text into LLM pre-training data.
#[derive(Parser)]
#[command(version = crate::BUILD)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turn files into a dataset, in one command.
    Run(Box<run::Args>),
    /// Run the HTTP service.
    Serve(Box<serve::Args>),
    /// Move a model onto another tokenizer, by Fast Vocabulary Transfer.
    Transfer(transfer::Args),
    /// Print completions for a shell, as in `source <(corpusmill completions bash)`.
    Completions { shell: clap_complete::Shell },
    /// Run the tasks of one stage. The service starts this by itself.
    #[command(hide = true)]
    Worker(worker::Args),
}

/// Runs the command line of this process. Workers are started as the same executable.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    raise_open_file_limit();
    crate::memory::limit_kept_memory();
    let outcome = match command {
        Command::Run(args) => return run::run(*args),
        Command::Completions { shell } => print_completions(shell),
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

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The library panics if a write fails, as one to `head` may.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "corpusmill", &mut script);
    Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
}

/// Packing holds a file open for each task, and the usual soft limit is only 1,024.
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    // Where this is refused, `pack` of a large corpus is slower, and says so.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
