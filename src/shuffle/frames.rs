//! A file of length-prefixed values, which the next stage reads one at a time.

use std::io::{Read, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::store::{Blob, BlobReader, BlobWriter, Store};

pub struct FrameWriter<T> {
    blob: BlobWriter,
    frames: PhantomData<fn(T)>,
}

impl<T: Serialize> FrameWriter<T> {
    pub fn new(blob: BlobWriter) -> Self {
        Self { blob, frames: PhantomData }
    }

    pub fn write(&mut self, frame: &T) -> Result<()> {
        let bytes = postcard::to_stdvec(frame).map_err(Error::internal)?;
        self.blob.write_all(&(bytes.len() as u64).to_le_bytes())?;
        Ok(self.blob.write_all(&bytes)?)
    }

    pub fn finish(self) -> Result<Blob> {
        self.blob.finish()
    }
}

pub struct FrameReader<T> {
    blob: Blob,
    reader: BlobReader,
    bytes_left: u64,
    frames: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> FrameReader<T> {
    pub fn open(store: &Store, blob: &Blob) -> Result<Self> {
        let reader = blob.open(store)?;
        Ok(Self { blob: blob.clone(), reader, bytes_left: blob.bytes, frames: PhantomData })
    }

    /// Reads the next frame. A file that ends before it is damaged.
    pub fn read(&mut self) -> Result<T> {
        let mut length = [0; 8];
        self.bytes_left = self.bytes_left.checked_sub(8).ok_or_else(|| self.blob.mismatch())?;
        self.reader.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        self.bytes_left =
            self.bytes_left.checked_sub(length).ok_or_else(|| self.blob.mismatch())?;
        let mut bytes = vec![0; length as usize];
        self.reader.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(|_| self.blob.mismatch())
    }
}

impl<T: DeserializeOwned> Iterator for FrameReader<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        (self.bytes_left > 0).then(|| self.read())
    }
}
