//! Defines the flags that say which S3 prefixes jobs may use, and how to reach them.

use crate::s3::{Connection, Credentials, Prefix, S3};
use crate::variable;

#[derive(clap::Args)]
#[group(id = "s3")]
#[command(next_help_heading = "S3")]
pub struct Args {
    /// An `s3://bucket/prefix` that jobs may import from. Repeat it, or join several with `,`.
    /// It may have settings of its own, as in `?region=eu-west-1&credentials=anonymous`.
    #[arg(long, env = "CORPUSMILL_S3_IMPORT_PREFIX", value_delimiter = ',', value_name = "URI")]
    s3_import_prefix: Vec<Prefix>,
    /// An `s3://bucket/prefix` that jobs may export to.
    #[arg(long, env = "CORPUSMILL_S3_EXPORT_PREFIX", value_delimiter = ',', value_name = "URI")]
    s3_export_prefix: Vec<Prefix>,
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
        let region = self.s3_region.or(variable("AWS_REGION")).or(variable("AWS_DEFAULT_REGION"));
        let defaults = Connection {
            endpoint: self.s3_endpoint.map(String::from).or(variable("AWS_ENDPOINT_URL")),
            region: region.unwrap_or("us-east-1".into()),
            credentials: self.s3_credentials,
            env_prefix: String::new(),
        };
        let resolve = |prefixes: Vec<Prefix>| {
            prefixes.into_iter().map(|prefix| prefix.resolve(&defaults)).collect()
        };
        S3 {
            import_prefixes: resolve(self.s3_import_prefix),
            export_prefixes: resolve(self.s3_export_prefix),
        }
    }
}
