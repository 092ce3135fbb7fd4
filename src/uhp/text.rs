//! A response's texts, of which the long ones lie outside memory, in numbered *pieces*.
//!
//! JSON with such a text has a reference in the place of each piece: its number and its length, between two bytes
//! that JSON itself never contains. Putting the pieces back gives exactly the JSON of the whole text.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

pub const MAX_PIECE_BYTES: usize = 128 * 1024;
/// How much of a text's start stays in memory. A character more than a task's status shows, so that a cut is seen.
const OPENING_BYTES: usize = 4096 + 4;
/// The byte on each side of a reference.
pub const MARK: char = '\u{1}';

#[derive(Clone, Debug, Default)]
pub struct Text {
    /// The references to the pieces that come before `tail`.
    references: String,
    chars_in_pieces: usize,
    /// A copy of the start of the first piece.
    opening: String,
    tail: String,
}

/// A part of a text, escaped as in a JSON string.
pub struct Piece {
    pub number: u32,
    pub json: String,
}

/// A run of JSON that may refer to pieces.
#[derive(Debug, PartialEq)]
pub enum Segment<'a> {
    Literal(&'a str),
    Piece { number: u32, length: usize },
}

impl Text {
    pub fn is_empty(&self) -> bool {
        self.references.is_empty() && self.tail.is_empty()
    }

    pub fn push_str(&mut self, more: &str) {
        self.tail.push_str(more);
    }

    /// All of a text without pieces, and the start of any other.
    pub fn opening(&self) -> &str {
        if self.references.is_empty() { &self.tail } else { &self.opening }
    }

    /// What comes after the pieces, and the number of characters before it.
    pub fn tail(&self) -> (&str, usize) {
        (&self.tail, self.chars_in_pieces)
    }

    /// Moves the tail into pieces. `keep` takes the JSON of each, and gives it a number.
    pub fn spill(&mut self, mut keep: impl FnMut(String) -> u32) {
        let tail = std::mem::take(&mut self.tail);
        if self.references.is_empty() {
            self.opening = tail[..tail.ceil_char_boundary(OPENING_BYTES)].to_owned();
        }
        self.chars_in_pieces += tail.chars().count();
        for part in split(&tail, MAX_PIECE_BYTES) {
            let json = escape(part);
            let length = json.len();
            self.references += &format!("{MARK}{}:{length}{MARK}", keep(json));
        }
    }

    /// Adds a text that has just been spilled to one that has, too. They share its pieces.
    pub fn push_spilled(&mut self, more: &Self) {
        debug_assert!(self.tail.is_empty() && more.tail.is_empty());
        let missing = OPENING_BYTES.saturating_sub(self.opening.len());
        self.opening += &more.opening[..more.opening.ceil_char_boundary(missing)];
        self.references += &more.references;
        self.chars_in_pieces += more.chars_in_pieces;
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self { tail: text.to_owned(), ..Self::default() }
    }
}

/// A text with pieces can be written only by [`to_json`], which takes bytes for JSON that is ready.
impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.references.is_empty() {
            return serializer.serialize_str(&self.tail);
        }
        serializer.serialize_bytes(format!("\"{}{}\"", self.references, escape(&self.tail)).as_bytes())
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    struct BytesAsTheyAre;
    impl Formatter for BytesAsTheyAre {
        fn write_byte_array<W: ?Sized + io::Write>(&mut self, writer: &mut W, bytes: &[u8]) -> io::Result<()> {
            writer.write_all(bytes)
        }
    }
    let mut json = Vec::with_capacity(256);
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, BytesAsTheyAre);
    value.serialize(&mut serializer).expect("UHP's types have only string keys");
    String::from_utf8(json).expect("JSON is UTF-8")
}

fn escape(text: &str) -> String {
    let quoted = serde_json::to_string(text).expect("any string is JSON");
    quoted[1..quoted.len() - 1].to_owned()
}

/// The text in parts of at most `max_bytes`, which end between characters.
fn split(mut text: &str, max_bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(max_bytes));
        (!part.is_empty()).then_some(part)
    })
}

/// The literal runs and the references of some JSON, in order. No run is longer than a piece.
pub fn segments(json: &str) -> impl Iterator<Item = Segment<'_>> {
    json.split(MARK).enumerate().flat_map(|(index, run)| {
        let is_reference = index % 2 == 1;
        let reference = run.split_once(':').filter(|_| is_reference);
        let piece = reference.and_then(|(number, length)| {
            Some(Segment::Piece { number: number.parse().ok()?, length: length.parse().ok()? })
        });
        split(if is_reference { "" } else { run }, MAX_PIECE_BYTES).map(Segment::Literal).chain(piece)
    })
}

pub fn has_pieces(json: &str) -> bool {
    json.contains(MARK)
}

/// The length of the JSON once its pieces are put back.
pub fn whole_length(json: &str) -> usize {
    let length = |segment| match segment {
        Segment::Literal(run) => run.len(),
        Segment::Piece { length, .. } => length,
    };
    segments(json).map(length).sum()
}

/// Valid JSON, in which each long text is cut to its tail.
pub fn without_pieces(json: &str) -> String {
    json.split(MARK).step_by(2).collect()
}
