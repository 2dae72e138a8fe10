//! Tar archives.

use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::member::Member;
use crate::corpus::read::reader::Reader;
use crate::corpus::read::refusal::unreadable;
use crate::error::Result;

pub const READER: Reader = Reader { extensions: &["tar", "tgz"], has_magic: Some(is_header), read };

/// The oldest tars have no magic, but every one has a checksum.
fn is_header(head: &[u8]) -> bool {
    head.get(..512).is_some_and(|block| {
        let mut header = tar::Header::from_byte_slice(block).clone();
        let stated = header.cksum().ok();
        header.set_cksum();
        stated.is_some() && header.cksum().ok() == stated
    })
}

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    // Tars that `cat` joined follow one another, each after the zeros that end the last.
    loop {
        for entry in tar::Archive::new(&mut input).entries().map_err(unreadable)? {
            let mut entry = entry.map_err(unreadable)?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            if kind.is_dir() || kind.is_pax_global_extensions() || path.ends_with('/') {
                continue;
            }
            let member = match kind {
                _ if kind.is_file() || kind.is_contiguous() => Member::File(&mut entry),
                _ if kind.is_symlink() || kind.is_hard_link() => Member::Other("it is a link"),
                _ => Member::Other("it is not a regular file"),
            };
            member.read(&path, sink)?;
        }
        let zeros = input.skip_while(|byte| byte == 0)?;
        if input.peek(1)?.is_empty() {
            return if zeros > 0 {
                Ok(())
            } else {
                sink.warn("The tar has no end marker, so it may have been cut short.")
            };
        }
    }
}
