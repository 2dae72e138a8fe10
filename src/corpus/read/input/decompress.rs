//! Undoes compression, which is detected from a file's first bytes since names are often wrong.

use std::io::{self, Read};
use std::sync::Arc;

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{Action, Stream};

use super::limits::{Count, Meter};
use super::memory::FileMemory;
use super::window::Window;
use crate::corpus::read::refusal::refusal;
use crate::error::Result;
use crate::memory::Reservation;

/// Extensions that say nothing of the format within.
pub const EXTENSIONS: [&str; 7] = ["gz", "gzip", "zst", "zstd", "bz2", "bzip2", "xz"];

/// A proxy or a careless script may compress a compressed file again, but not this often.
const MAX_LAYERS: usize = 4;

pub fn open<'a>(mut input: Window<'a>, meter: &Meter, depth: usize) -> Result<Window<'a>> {
    for layer in 0..=MAX_LAYERS {
        let decoder: Box<dyn Read> = match input.peek(10)? {
            [0x1f, 0x8b, ..] => {
                members(input, |input| Ok(GzDecoder::new(input)), GzDecoder::into_inner)?
            }
            // The second is a skippable frame, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                members(input, zstd_frame, |frame| frame.decoder.finish())?
            }
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                members(input, |input| Ok(BzDecoder::new(input)), BzDecoder::into_inner)?
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                let bytes = xz_dictionary_bytes(input.peek(2048)?);
                Box::new(Reserved::new(
                    bytes,
                    meter.memory.clone(),
                    XzDecoder::new_multi_decoder(input),
                )?)
            }
            _ => return Ok(input),
        };
        input = Window::new(
            meter.reading(Count::Decompressed { depth, layer }, decoder),
            &meter.memory,
        );
    }
    Err(refusal(format!("It is compressed more than {MAX_LAYERS} times over.")))
}

fn zstd_frame(mut input: Window<'_>) -> io::Result<Reserved<zstd::Decoder<'static, Window<'_>>>> {
    let bytes = zstd_window_bytes(input.peek(18)?);
    let memory = input.memory.clone();
    let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
    // Large public corpora are made with `--long=31`.
    decoder.window_log_max(31)?;
    Ok(Reserved::new(bytes, memory, decoder)?)
}

/// Reads the size of a frame's window from its header, which RFC 8878 lays out.
fn zstd_window_bytes(head: &[u8]) -> u64 {
    let [0x28, _, _, _, descriptor, window, ..] = *head else { return 0 };
    let content = zstd::zstd_safe::get_frame_content_size(head).ok().flatten().unwrap_or(u64::MAX);
    let is_single_segment = descriptor & 0x20 != 0;
    let base = 1u64 << (10 + (window >> 3));
    if is_single_segment { content } else { content.min(base + base / 8 * u64::from(window & 7)) }
}

/// Finds the memory that a stream needs, as the least limit under which the library begins it.
fn xz_dictionary_bytes(head: &[u8]) -> u64 {
    let is_enough = |limit: &u64| {
        let begin = |mut stream: Stream| stream.process(head, &mut [0], Action::Run);
        !matches!(
            Stream::new_stream_decoder(*limit, 0).and_then(begin),
            Err(liblzma::stream::Error::MemLimit)
        )
    };
    // Beside its dictionary, the decoder needs a little for itself.
    (23..32).map(|power| (1 << power) + (1 << 20)).find(is_enough).unwrap_or(1 << 32)
}

/// A decoder, and the memory for the window of earlier output that it keeps.
struct Reserved<D> {
    decoder: D,
    memory: Arc<FileMemory>,
    window_bytes: u64,
    /// Counts down the output that the reservation covers, if that is not the whole window.
    covered_bytes: Option<u64>,
    reservation: Option<Reservation>,
}

impl<D> Reserved<D> {
    const PURPOSE: &str = "The window of its compression";

    fn new(window_bytes: u64, memory: Arc<FileMemory>, decoder: D) -> Result<Self> {
        // A short file that was compressed from a pipe never fills the window that it declares.
        let bytes = window_bytes.min(memory.max_buffer_bytes() / 8 * 7);
        let reservation = memory.reserve_buffer(bytes, Self::PURPOSE)?;
        let covered_bytes = (bytes < window_bytes).then_some(bytes);
        Ok(Self { decoder, memory, window_bytes, covered_bytes, reservation })
    }
}

impl<D: Read> Read for Reserved<D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.covered_bytes.take_if(|covered| *covered == 0).is_some() {
            self.reservation = None;
            self.reservation = self.memory.reserve_buffer(self.window_bytes, Self::PURPOSE)?;
        }
        let count = self.decoder.read(out)?;
        self.covered_bytes = self.covered_bytes.map(|left| left.saturating_sub(count as u64));
        Ok(count)
    }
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
