//! The unit of storage: one zstd frame, named by the BLAKE3 hash of its stored bytes.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Error;

/// The most that a blob holds. It bounds the memory of everyone who handles one.
pub const MAX_RAW_BYTES: usize = 4 * 1024 * 1024;
/// With room for zstd's overhead on data that does not compress.
pub const MAX_BLOB_BYTES: usize = MAX_RAW_BYTES + 64 * 1024;
/// A turn waits for its checkpoint, so speed counts for more than size.
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Clone, Copy, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// Hexadecimal in JSON, and raw in a page.
impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_bytes(&self.0) }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(Error::custom)
        } else {
            <&[u8]>::deserialize(deserializer)?.try_into().map(Self).map_err(Error::custom)
        }
    }
}

#[derive(Clone)]
pub struct Blob {
    pub digest: Digest,
    pub bytes: Bytes,
}

impl Blob {
    pub fn pack(raw: &[u8]) -> Self {
        let bytes = zstd::bulk::compress(raw, COMPRESSION_LEVEL).expect("zstd compresses any bytes");
        Self { digest: Digest::of(&bytes), bytes: bytes.into() }
    }
}

/// The content of the blob that is supposed to be `digest`.
pub fn unpack(digest: Digest, bytes: &[u8]) -> Result<Bytes, Error> {
    if Digest::of(bytes) != digest {
        return Err(Error::Corrupt("a blob does not match its hash"));
    }
    zstd::bulk::decompress(bytes, MAX_RAW_BYTES).map(Bytes::from).map_err(|_| Error::Corrupt("a blob does not unpack"))
}

/// A run of a file's bytes, and where it lies.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Chunk {
    /// The hash of the run itself.
    pub content: Digest,
    pub pack: Digest,
    pub offset: u32,
    pub length: u32,
}

impl Chunk {
    /// A run that is a pack of its own.
    pub fn alone(raw: &[u8]) -> (Self, Blob) {
        let blob = Blob::pack(raw);
        (Self { content: Digest::of(raw), pack: blob.digest, offset: 0, length: raw.len() as u32 }, blob)
    }

    /// `pack` is the unpacked content of [`Self::pack`].
    pub fn cut_from(&self, pack: &Bytes) -> Result<Bytes, Error> {
        let range = self.offset as usize..self.offset as usize + self.length as usize;
        if range.end > pack.len() {
            return Err(Error::Corrupt("a chunk lies outside its pack"));
        }
        Ok(pack.slice(range))
    }
}
