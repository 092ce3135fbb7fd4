//! Storing the pieces of long texts, and putting them back into the JSON that refers to them.

use futures::Stream;

use super::blocks::{compress, decompress};
use super::{Ledger, Result, sql};
use crate::memory_budget::Share;
use crate::net::retry;
use crate::uhp::{MAX_PIECE_BYTES, Piece, Segment, segments};

/// The memory that [`Ledger::expand`] and the connection that it feeds need, whatever the length of the JSON.
pub const EXPANSION_BYTES: usize = 6 * MAX_PIECE_BYTES;

pub(super) struct StoredPiece {
    number: u32,
    length: usize,
    bytes: Vec<u8>,
}

impl StoredPiece {
    pub fn new(piece: Piece) -> Self {
        Self { number: piece.number, length: piece.json.len(), bytes: compress(&piece.json) }
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn row(&self, response_id: &str) -> [sql::Value; 4] {
        [response_id.into(), self.number.into(), (self.length as i64).into(), self.bytes.clone().into()]
    }
}

impl Ledger {
    /// `json` with its pieces put back, a part at a time. It waits out an outage, and fails if the response is deleted.
    pub fn expand(&self, id: &str, json: String, share: &Share) -> impl Stream<Item = Result<String>> + use<> {
        let ledger = self.clone();
        let id = id.to_owned();
        let share = share.clone();
        async_stream::try_stream! {
            let mut part = String::new();
            for segment in segments(&json).collect::<Vec<_>>() {
                match segment {
                    Segment::Literal(run) => part += run,
                    Segment::Piece { number, .. } => {
                        part += &retry("read a piece of a text", || share.throttled(ledger.piece(&id, number))).await?;
                    }
                }
                if part.len() >= MAX_PIECE_BYTES / 2 {
                    yield std::mem::take(&mut part);
                }
            }
            if !part.is_empty() {
                yield part;
            }
        }
    }

    async fn piece(&self, id: &str, number: u32) -> Result<String> {
        let query = sql::query_scalar::<Vec<u8>>("SELECT bytes FROM pieces WHERE response_id = $1 AND number = $2");
        decompress(&query.bind(id).bind(number).fetch_one(&self.readers).await?)
    }
}
