//! A member of an archive. It is read as a file of its own, and nothing is ever written by its
//! name.

use std::io::Read;
use std::sync::Arc;

use crate::corpus::read::clutter::clutter;
use crate::corpus::read::hidden::{HIDDEN_REASON, is_hidden};
use crate::corpus::read::output::batch::InputFile;
use crate::corpus::read::output::sink::{Detected, Sink};
use crate::corpus::read::refusal::refusal;
use crate::error::{Code, Error, Result, excerpt};

const MAX_DEPTH: usize = 4;

pub enum Member<'a> {
    File(&'a mut dyn Read),
    /// A member that holds no text, with the reason.
    Other(&'static str),
    Unopened(Error),
}

impl Member<'_> {
    pub fn read(self, path: &str, sink: &mut Sink) -> Result<()> {
        let path = excerpt(path.trim_start_matches("./"), 4096);
        let outer = sink.file.clone();
        let within = outer.member.as_ref().map_or(path.clone(), |outer| format!("{outer}/{path}"));
        sink.file = Arc::new(InputFile {
            name: format!("{}/{path}", outer.name),
            member: Some(within),
            depth: outer.depth + 1,
        });
        let submitted = sink.submitted;
        let is_left_out = !sink.options.hidden && path.split('/').any(is_hidden);
        let not_content = clutter(&path).or(is_left_out.then_some(HIDDEN_REASON));
        let passed_over = match not_content.map_or(self, Self::Other) {
            Self::Other(why) => Ok(Some(why.to_owned())),
            _ if outer.depth == MAX_DEPTH => {
                Err(refusal(format!("It lies within more than {MAX_DEPTH} archives.")))
            }
            Self::Unopened(error) => Err(error),
            Self::File(input) => (sink.read_file)(input, sink).map(|outcome| match outcome {
                Detected::Read(_) => None,
                Detected::NotText(what) => {
                    Some(format!("it is {}", what.split([';', ',']).next().unwrap_or(what)))
                }
            }),
        };
        let result = match passed_over {
            Ok(None) => Ok(()),
            Ok(Some(why)) => sink.submit(0, |batch| batch.pass_over(1, why)),
            Err(error) if error.code != Code::UnreadableFile => Err(error),
            // A member that gave nothing is one bad record. One that gave a part cannot be taken
            // back.
            Err(error) if sink.submitted == submitted => sink
                .submit(0, move |batch| batch.skip(1, error.detail.trim_end_matches('.').into())),
            Err(error) => Err(refusal(format!("Its member `{path}` is unreadable. {error}"))),
        };
        sink.file = outer;
        result
    }
}
