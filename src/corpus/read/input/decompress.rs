//! Undoes compression, which is detected from a file's first bytes since names are often wrong.

use std::io::{self, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;

use super::limits::{Count, Meter};
use super::window::Window;
use crate::corpus::read::refusal::refusal;
use crate::error::Result;

/// Extensions that say nothing of the format within.
pub const EXTENSIONS: [&str; 7] = ["gz", "gzip", "zst", "zstd", "bz2", "bzip2", "xz"];

/// A proxy or a careless script may compress a compressed file again, but not this often.
const MAX_LAYERS: usize = 4;

pub fn open<'a>(mut input: Window<'a>, meter: &Meter) -> Result<Window<'a>> {
    for _ in 0..=MAX_LAYERS {
        let layer: Box<dyn Read> = match input.peek(10)? {
            [0x1f, 0x8b, ..] => {
                members(input, |input| Ok(GzDecoder::new(input)), GzDecoder::into_inner)?
            }
            // The second is a skippable frame, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                members(input, zstd_frame, zstd::Decoder::finish)?
            }
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                members(input, |input| Ok(BzDecoder::new(input)), BzDecoder::into_inner)?
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(XzDecoder::new_multi_decoder(input)),
            _ => return Ok(input),
        };
        input = Window::new(meter.reading(Count::Decompressed, layer));
    }
    Err(refusal(format!("It is compressed more than {MAX_LAYERS} times over.")))
}

fn zstd_frame(input: Window<'_>) -> io::Result<zstd::Decoder<'static, Window<'_>>> {
    let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
    // Large public corpora are made with `--long=31`.
    decoder.window_log_max(31)?;
    Ok(decoder)
}

fn members<'a, D: Read + 'a>(
    input: Window<'a>,
    begin: fn(Window<'a>) -> io::Result<D>,
    end: fn(D) -> Window<'a>,
) -> Result<Box<dyn Read + 'a>> {
    Ok(Box::new(Members { current: Some(begin(input)?), begin, end }))
}

/// Reads one compressed member after another. Unlike the libraries' own readers for that, it lets
/// zeros follow the last, as they do where macOS's `tar` wrote to a pipe.
struct Members<'a, D> {
    current: Option<D>,
    begin: fn(Window<'a>) -> io::Result<D>,
    end: fn(D) -> Window<'a>,
}

impl<D: Read> Read for Members<'_, D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let mut input = self.current.take().map(self.end).expect("it was just read");
            input.skip_while(|byte| byte == 0)?;
            if !input.peek(1)?.is_empty() {
                self.current = Some((self.begin)(input)?);
            }
        }
        Ok(0)
    }
}
