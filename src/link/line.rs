//! How frames travel as lines, through the journal and through a log that loses, repeats and
//! mixes them.
//!
//! A line is `uhp1 <mac> <turn> <number> <flag> <piece>`. A frame's JSON is cut into pieces, and
//! the flag is `+` on all but its last line, which has `.`. The MAC covers all that follows it.

use aws_lc_rs::{constant_time, hmac};
use bytes::Bytes;

use super::{Frame, VERSION};
use crate::net::PublicKey;

/// Container runtimes split longer lines, and other output can land between the halves.
pub const MAX_LINE_BYTES: usize = 16 * 1024 - 1;
const MAX_PIECE_BYTES: usize = 16_000;
const PREFIX: &str = "uhp1 ";
const MAC_BYTES: usize = 16;
const HELLO: &str = "uhp-runner hello ";

/// A runner's first line of output. The operator reads it through the API server, which ties the
/// key to the Pod rather than to an address that another Pod may hold by now.
pub fn hello_line(key: &PublicKey) -> String {
    format!("{HELLO}{VERSION} {key}")
}

/// The link version and the key of a [`hello_line`].
pub fn parse_hello(line: &str) -> Option<(u32, PublicKey)> {
    let mut words = line.strip_prefix(HELLO)?.split(' ');
    Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?))
}

#[derive(Clone)]
pub struct FrameKey(hmac::Key);

impl FrameKey {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    fn mac(&self, signed: &str) -> String {
        hex::encode(&hmac::sign(&self.0, signed.as_bytes()).as_ref()[..MAC_BYTES])
    }

    /// The lines of `frame`, numbered from `first`, each with its newline.
    pub fn encode(&self, turn: &str, first: u64, frame: &Frame) -> Vec<Bytes> {
        let json = serde_json::to_string(frame).expect("a frame has only string keys");
        let mut rest = json.as_str();
        let mut lines = Vec::new();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(MAX_PIECE_BYTES));
            rest = after;
            let flag = if rest.is_empty() { '.' } else { '+' };
            let signed = format!("{turn} {} {flag} {piece}", first + lines.len() as u64);
            lines.push(format!("{PREFIX}{} {signed}\n", self.mac(&signed)).into());
        }
        lines
    }

    /// The number, whether it ends a frame, and the piece of an authentic line of `turn`.
    fn decode<'a>(&self, turn: &str, line: &'a [u8]) -> Option<(u64, bool, &'a str)> {
        let (mac, signed) = str::from_utf8(line).ok()?.strip_prefix(PREFIX)?.split_once(' ')?;
        let mut fields = signed.strip_prefix(turn)?.strip_prefix(' ')?.splitn(3, ' ');
        constant_time::verify_slices_are_equal(mac.as_bytes(), self.mac(signed).as_bytes()).ok()?;
        Some((fields.next()?.parse().ok()?, fields.next()? == ".", fields.next()?))
    }
}

/// What a line turned out to be.
#[derive(Debug, PartialEq)]
pub enum Accepted {
    Foreign,
    /// Seen before. `latest` says that nothing after it has been.
    Repeat {
        latest: bool,
    },
    /// Lines before it are missing.
    Gap,
    /// The next line, and not the last of its frame.
    Piece,
    Frame(Frame),
    /// The turn has sent more than it may.
    TooMuch,
}

/// Rebuilds a turn's frames, each once and in order, from any mix of its lines.
pub struct Assembler {
    key: FrameKey,
    turn: String,
    cursor: u64,
    pieces: String,
    bytes_left: usize,
}

impl Assembler {
    /// `cursor` must be the first line of a frame.
    pub fn new(key: FrameKey, turn: &str, cursor: u64, max_bytes: usize) -> Self {
        Self { key, turn: turn.to_owned(), cursor, pieces: String::new(), bytes_left: max_bytes }
    }

    /// The number of the line that is wanted next.
    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    pub fn accept(&mut self, line: &[u8]) -> Accepted {
        let Some((number, last, piece)) = self.key.decode(&self.turn, line) else {
            return Accepted::Foreign;
        };
        if number < self.cursor {
            return Accepted::Repeat { latest: number + 1 == self.cursor };
        }
        if number > self.cursor {
            return Accepted::Gap;
        }
        let Some(bytes_left) = self.bytes_left.checked_sub(line.len()) else {
            return Accepted::TooMuch;
        };
        self.bytes_left = bytes_left;
        self.cursor += 1;
        self.pieces.push_str(piece);
        if !last {
            return Accepted::Piece;
        }
        Accepted::Frame(serde_json::from_str(&std::mem::take(&mut self.pieces)).unwrap_or(Frame::Unknown))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TURN: &str = "resp_0123456789abcdef0123456789abcdef";

    fn text(delta: String) -> Frame {
        Frame::Text { item: "0".into(), delta }
    }

    fn journal(key: &str, turn: &str, frames: &[Frame]) -> Vec<Bytes> {
        let mut lines = Vec::new();
        for frame in frames {
            lines.extend(FrameKey::new(key).encode(turn, lines.len() as u64, frame));
        }
        lines.into_iter().map(|line| line.slice(..line.len() - 1)).collect()
    }

    fn assembler(max_bytes: usize) -> Assembler {
        Assembler::new(FrameKey::new("key"), TURN, 0, max_bytes)
    }

    #[test]
    fn version_1_lines_keep_their_form() {
        let line = FrameKey::new("key").encode("resp_1", 7, &text("hi".into())).remove(0);
        assert_eq!(
            line,
            "uhp1 d1b677f0f82a37bf0e3edb9034e56b3e resp_1 7 . {\"type\":\"text\",\"item\":\"0\",\"delta\":\"hi\"}\n"
        );
    }

    #[test]
    fn lines_of_another_key_or_turn_are_foreign() {
        let frames = [text("a".into())];
        assert_eq!(assembler(999).accept(&journal("other", TURN, &frames)[0]), Accepted::Foreign);
        assert_eq!(assembler(999).accept(&journal("key", &format!("{TURN}0"), &frames)[0]), Accepted::Foreign);
    }

    #[test]
    fn an_endless_frame_is_bounded() {
        let mut assembler = assembler(20_000);
        let lines = journal("key", TURN, &[text("a".repeat(50_000))]);
        assert_eq!(assembler.accept(&lines[0]), Accepted::Piece);
        assert_eq!(assembler.accept(&lines[1]), Accepted::TooMuch);
    }

    #[test]
    fn a_frame_from_a_newer_runner_is_passed_over() {
        assert_eq!(serde_json::from_str::<Frame>(r#"{"type":"novel","x":1}"#).unwrap(), Frame::Unknown);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_damaged_log_and_the_journal_give_each_frame_once(
            deltas in prop::collection::vec(("[a é😀\"\\\\\n]{1,6}", prop_oneof![4 => Just(1usize), 1 => 2000usize..6000]), 1..6),
            log in prop::collection::vec((any::<prop::sample::Index>(), prop::option::weighted(0.3, any::<prop::sample::Index>())), 0..40),
        ) {
            let frames: Vec<_> = deltas.iter().map(|(delta, times)| text(delta.repeat(*times))).collect();
            let journal = journal("key", TURN, &frames);
            prop_assert!(journal.iter().all(|line| line.len() <= MAX_LINE_BYTES && !line.contains(&b'\n')));

            let mut assembler = assembler(usize::MAX);
            let mut found = Vec::new();
            let logged = log.iter().map(|(which, cut)| {
                let line = which.get(&journal);
                line.slice(..cut.map_or(line.len(), |cut| cut.index(line.len())))
            });
            for line in logged.chain(journal.iter().cloned()) {
                if let Accepted::Frame(frame) = assembler.accept(&line) {
                    found.push(frame);
                }
            }
            prop_assert_eq!(found, frames);
        }
    }
}
