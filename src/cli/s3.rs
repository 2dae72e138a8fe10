//! Defines the flags that say which S3 prefixes jobs may use, and how to reach them.

use crate::s3::{Credentials, Location, S3};
use crate::variable;

#[derive(clap::Args)]
#[group(id = "s3")]
#[command(next_help_heading = "S3")]
pub struct Args {
    /// An `s3://bucket/prefix` that jobs may import from. Repeat it, or join several with `,`.
    #[arg(long, env = "CORPUSMILL_S3_IMPORT_PREFIX", value_delimiter = ',', value_name = "URI")]
    s3_import_prefix: Vec<Location>,
    /// An `s3://bucket/prefix` that jobs may export to.
    #[arg(long, env = "CORPUSMILL_S3_EXPORT_PREFIX", value_delimiter = ',', value_name = "URI")]
    s3_export_prefix: Vec<Location>,
    /// The S3 server [default: `AWS_ENDPOINT_URL`, or else Amazon's]
    #[arg(long, env = "CORPUSMILL_S3_ENDPOINT", value_name = "URL")]
    s3_endpoint: Option<url::Url>,
    /// The buckets' region [default: `AWS_REGION`, `AWS_DEFAULT_REGION`, or else us-east-1]
    #[arg(long, env = "CORPUSMILL_S3_REGION", value_name = "NAME")]
    s3_region: Option<String>,
    /// What requests are signed with.
    #[arg(long, env = "CORPUSMILL_S3_CREDENTIALS", default_value = "keys", value_name = "KIND")]
    s3_credentials: Credentials,
}

impl Args {
    pub fn settings(self) -> S3 {
        let endpoint = self.s3_endpoint.map(String::from).or(variable("AWS_ENDPOINT_URL"));
        S3 {
            endpoint: endpoint.map(|url| url.trim_end_matches('/').into()),
            region: self
                .s3_region
                .or(variable("AWS_REGION"))
                .or(variable("AWS_DEFAULT_REGION"))
                .unwrap_or("us-east-1".into()),
            credentials: self.s3_credentials,
            import_prefixes: self.s3_import_prefix,
            export_prefixes: self.s3_export_prefix,
        }
    }
}
