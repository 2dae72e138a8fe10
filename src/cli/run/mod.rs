//! Defines `corpusmill run`, which does the whole job in one command. It is a client of the API,
//! and starts a server of its own unless the user names one.
//!
//! `plan` works out what to do from the `inputs` and the `settings`. Then `upload`, `job` and
//! `fetch` do it, in that order, and `console` tells the user.

mod client;
mod console;
mod fetch;
mod folder;
mod input_report;
mod inputs;
mod job;
mod named_files;
mod named_models;
mod own_server;
mod plan;
mod settings;
mod upload;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};

use self::client::Client;
use self::console::Progress;
use self::folder::Folder;
use self::plan::Plan;
use super::device::DeviceChoice;
use super::limits::parse_size;
use super::{access, runtime};
use crate::clean::Step;
use crate::clean::external::StepCommand;
use crate::db::jobs::JobState;
use crate::error::Error;
use crate::name::Name;

const AFTER_HELP: &str = "\
Examples:
  corpusmill run crawl/ --out run1
  corpusmill run 'raw/**/*.jsonl.gz' --out run2 --preset web \\
      --tokenizer openai-community/gpt2 --trainer nanogpt
  corpusmill run notes.txt --out run3 --documents paragraph \\
      --spec '{\"train\": {\"min_frequency\": 2}}'

After Ctrl-C or a failure, run the same command again, and it resumes.
It exits with 0 when done, 2 for bad input or settings, 130 when interrupted, and 1 for any \
other failure.";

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
    server: ServerArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Where it runs")]
struct ServerArgs {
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
    threads: Option<NonZeroUsize>,
    /// Memory, as in `8GiB` [default: three quarters of the machine's]
    #[arg(long, value_name = "SIZE", conflicts_with = "server", value_parser = parse_size)]
    memory_limit: Option<u64>,
    /// Lets jobs run this program as the step `external` of this name. It may be repeated.
    #[arg(long = "step", value_name = "NAME=COMMAND", conflicts_with = "server")]
    #[arg(value_parser = StepCommand::parse)]
    steps: Vec<StepCommand>,
    /// Where `near_dedup` and BERT models compute [default: auto]
    #[arg(long, conflicts_with = "server")]
    device: Option<DeviceChoice>,
}

/// Parses a URL. An address without a scheme means HTTP, as it does for curl.
fn parse_server(address: &str) -> Result<url::Url, url::ParseError> {
    if address.contains("://") { address.parse() } else { format!("http://{address}").parse() }
}

impl ServerArgs {
    /// Returns a client for the server that the user named, if there is one.
    fn named_client(&self) -> Result<Option<Client>> {
        let Some(url) = &self.server else { return Ok(None) };
        let token = access::read_token("--token", self.token.clone(), self.token_file.clone())?;
        Client::new(url.clone(), token).map(Some)
    }
}

pub fn run(args: Args) -> ExitCode {
    runtime::block_on(run_until_interrupted(args)).unwrap_or_else(|error| {
        console::print_error(&error);
        let is_bad_input = error
            .downcast_ref::<Error>()
            .is_some_and(|error| matches!(error.code.status(), 400 | 409 | 413 | 422));
        ExitCode::from(if is_bad_input { 2 } else { 1 })
    })
}

async fn run_until_interrupted(args: Args) -> Result<ExitCode> {
    let Args { files, out, quiet, settings, server: server_args } = args;
    let named_client = server_args.named_client()?;
    let found = inputs::find(&files, settings.read_options()?.hidden)?;
    let plan =
        Plan::new(found, &settings, server_args.name, &server_args.steps, named_client.as_ref())
            .await?;
    let Some(folder) = Folder::open(&out, [&plan.key, &plan.earlier_key])
        .with_context(|| format!("cannot write to {}", out.display()))?
    else {
        println!("{} already holds this run.", out.display());
        return Ok(ExitCode::SUCCESS);
    };

    let stop_signal = runtime::stop_signal()?;
    let mut server = None;
    let client = match named_client {
        Some(client) => client,
        None => {
            let (started, client) = own_server::start(
                &folder,
                server_args.threads,
                server_args.memory_limit,
                server_args.steps,
                server_args.device,
            )
            .await?;
            server = Some(started);
            client
        }
    };
    let outcome = tokio::select! {
        summary = execute(&plan, &client, &folder, Progress { quiet }) => Ok(summary),
        exit_code = stop_signal => Err(exit_code),
    };
    // The server waits for open connections, so the client's are closed first.
    drop(client);
    if let Some(server) = server {
        server.stop().await;
    }

    match outcome {
        Ok(summary) => {
            let summary = summary?;
            folder.finish(&plan.key)?;
            let report = out.join(fetch::REPORT_FILE);
            println!("{summary}Wrote {}. The report is {}.", out.display(), report.display());
            Ok(ExitCode::SUCCESS)
        }
        Err(exit_code) => {
            let note = if plan.is_own_server { "" } else { " A job that was submitted goes on." };
            eprintln!("Interrupted.{note} Run the same command again to resume.");
            Ok(ExitCode::from(exit_code))
        }
    }
}

/// Does the work, leaves its files in [`Folder::fetched`], and returns the summary.
async fn execute(
    plan: &Plan,
    client: &Client,
    folder: &Folder,
    progress: Progress,
) -> Result<String> {
    upload::import_tokenizers(client, plan).await?;
    named_models::import_models(client, &plan.models).await?;
    let redactor = plan.resolved_spec.redactor();
    let mut reports = Vec::new();
    for named in &plan.named {
        reports.extend(upload::upload_files(client, named, &redactor, progress).await?.1);
    }
    let (totals, own_reports) =
        upload::upload_files(client, &plan.own, &redactor, progress).await?;
    let steps = plan.resolved_spec.clean.as_ref().map_or(&[][..], |clean| clean.steps());
    if own_reports.iter().any(|report| report.has_raw_pages())
        && !steps.iter().any(|step| matches!(step, Step::Extract(_)))
    {
        console::warn(
            "The WARC files' pages are used as raw HTML. For their text, add --extract, or use \
             --preset crawl.",
        );
    }
    reports.splice(..0, own_reports);

    if plan.is_own_server {
        job::cancel_unfinished(client).await?;
    }
    let submitted = job::submit(client, plan).await?;
    let job = job::wait(client, submitted, progress).await?;
    job.warnings.iter().for_each(console::warn);
    if job.state != JobState::Succeeded {
        return Err(job.error.map_or_else(|| anyhow!("job {} was canceled", job.id), Into::into));
    }

    fetch::fetch(client, &job, &folder.fetched(), progress).await?;
    ensure!(
        job.has_its_outputs(client).await?,
        "the job's outputs were deleted on the server while they were saved"
    );
    let reports = serde_json::to_string_pretty(&reports)? + "\n";
    std::fs::write(folder.fetched().join("inputs.json"), reports)?;
    Ok(console::summary(&totals, &plan.resolved_spec, &job.result))
}
