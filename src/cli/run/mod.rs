//! `corpusmill run`: the whole job in one command, as a client of a server that is its own unless one is named.

mod client;
mod fetch;
mod folder;
mod inputs;
mod job;
mod plan;
mod progress;
mod settings;
mod summary;
mod upload;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args as _, FromArgMatches};

use self::client::Client;
use self::folder::Folder;
use self::plan::Plan;
use super::{access, runtime, serve};
use crate::error::Error;
use crate::name::Name;

const AFTER_HELP: &str = "\
Examples:
  corpusmill run crawl/ --out run1
  corpusmill run 'raw/**/*.jsonl.gz' --out run2 --preset web --tokenizer openai-community/gpt2 --format bin
  corpusmill run notes.txt --out run3 --documents paragraph --spec '{\"train\": {\"min_frequency\": 2}}'

After Ctrl-C or a failure, run the same command again, and it resumes.
It exits with 0 when done, 2 for bad input or settings, 130 when interrupted, and 1 for any other failure.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Files, folders or globs, in any format that the service reads.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The folder to make. It gets the dataset, its tokenizer, a report and the removed documents.
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Print only the summary, warnings and errors.
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    settings: settings::Args,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where it runs")]
struct Place {
    /// Use this server, and leave the corpora, tokenizer and dataset there too.
    #[arg(long, env = "CORPUSMILL_SERVER", value_name = "URL", value_parser = parse_server)]
    server: Option<url::Url>,
    /// That server's token.
    #[arg(long, env = "CORPUSMILL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds that token.
    #[arg(long, env = "CORPUSMILL_TOKEN_FILE", value_name = "FILE", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// The name of what is made there [default: from the files and settings]
    #[arg(long, value_parser = |name: &str| Name::try_from(name.to_owned()))]
    name: Option<Name>,
    /// Threads [default: one for each core]
    #[arg(long, value_name = "N", conflicts_with = "server")]
    threads: Option<std::num::NonZeroUsize>,
    /// As in `8GiB` [default: three quarters of the machine's]
    #[arg(long, value_name = "SIZE", conflicts_with = "server", value_parser = super::limits::parse_size)]
    memory_limit: Option<u64>,
}

/// As curl does, it takes an address without a scheme for HTTP.
fn parse_server(address: &str) -> Result<url::Url, url::ParseError> {
    if address.contains("://") { address.parse() } else { format!("http://{address}").parse() }
}

impl Place {
    /// Starts a server whose state is in `folder`, and which only this process can use.
    async fn start_server(&self, folder: &Folder) -> Result<(serve::Server, Client)> {
        let token = uuid::Uuid::new_v4().to_string();
        let mut flags = Vec::from(
            [
                "serve",
                "--listen",
                "127.0.0.1:0",
                "--max-jobs",
                "1",
                "--token",
                &token,
                "--data-dir",
            ]
            .map(OsString::from),
        );
        flags.push(folder.work().join("data").into());
        flags.extend(self.threads.map(|threads| format!("--threads={threads}").into()));
        flags.extend(self.memory_limit.map(|bytes| format!("--memory-limit={bytes}").into()));
        // The other variables are those of a service, such as its database.
        let heeded = [
            "threads",
            "memory_limit",
            "hub_endpoint",
            "embedding_model",
            "max_file_size",
            "max_compression_ratio",
        ];
        let command = serve::Args::augment_args(clap::Command::new("serve")).mut_args(|flag| {
            if heeded.contains(&flag.get_id().as_str()) { flag } else { flag.env(None) }
        });
        let server = serve::Server::start(serve::Args::from_arg_matches(
            &command.try_get_matches_from(flags)?,
        )?)
        .await?;
        let client = Client::new(format!("http://{}", server.address).parse()?, Some(token))?;
        Ok((server, client))
    }
}

pub fn run(args: Args) -> ExitCode {
    runtime::block_on(run_until_interrupted(args)).unwrap_or_else(|error| {
        eprintln!("error: {}", settings::in_flags(format!("{error:#}")));
        let is_callers = error
            .downcast_ref::<Error>()
            .is_some_and(|error| matches!(error.code.status(), 400 | 409 | 413 | 422));
        ExitCode::from(if is_callers { 2 } else { 1 })
    })
}

async fn run_until_interrupted(
    Args { files, out, quiet, settings, place }: Args,
) -> Result<ExitCode> {
    let connect = |url| {
        Client::new(
            url,
            access::read_token("--token", place.token.clone(), place.token_file.clone())?,
        )
    };
    let named = place.server.clone().map(connect).transpose()?;
    let plan =
        Plan::new(inputs::find(&files)?, &settings, place.name.clone(), named.as_ref()).await?;
    let Some(folder) = Folder::open(&out, &plan.key)
        .with_context(|| format!("cannot write to {}", out.display()))?
    else {
        println!("{} already holds this run.", out.display());
        return Ok(ExitCode::SUCCESS);
    };
    let stop_signal = runtime::stop_signal()?;
    let (server, client) = match named {
        Some(client) => (None, client),
        None => place.start_server(&folder).await.map(|(server, client)| (Some(server), client))?,
    };
    let outcome = tokio::select! {
        outcome = plan.carry_out(&client, &folder, quiet) => Ok(outcome),
        code = stop_signal => Err(code),
    };
    drop(client);
    if let Some(server) = server {
        server.stop().await;
    }
    match outcome {
        Ok(summary) => {
            let summary = summary?;
            folder.finish(&plan.key)?;
            println!(
                "{summary}Wrote {}. The report is {}.",
                out.display(),
                out.join(fetch::REPORT_FILE).display()
            );
            Ok(ExitCode::SUCCESS)
        }
        Err(code) => {
            let fate =
                if place.server.is_some() { " A job that was submitted goes on." } else { "" };
            eprintln!("Interrupted.{fate} Run the same command again to resume.");
            Ok(ExitCode::from(code))
        }
    }
}
