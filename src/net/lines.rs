//! Line splitting with a bound on memory.

use bytes::Bytes;
use futures::Stream;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};

/// The newline-terminated lines of `reader`, until it ends or fails. Longer lines are dropped.
///
/// Library codecs end the stream at an overlong or non-UTF-8 line, and a log may hold both.
pub fn lines(reader: impl AsyncBufRead, max_bytes: usize) -> impl Stream<Item = Bytes> {
    async_stream::stream! {
        let mut reader = std::pin::pin!(reader);
        let mut line = Some(Vec::new());
        while let Ok(buffer @ [_, ..]) = reader.fill_buf().await {
            let newline = memchr::memchr(b'\n', buffer);
            let piece = &buffer[..newline.unwrap_or(buffer.len())];
            line.take_if(|line| line.len() + piece.len() > max_bytes);
            if let Some(line) = &mut line {
                line.extend_from_slice(piece);
            }
            let used = piece.len() + usize::from(newline.is_some());
            reader.as_mut().consume(used);
            if newline.is_some() && let Some(whole) = line.replace(Vec::new()) {
                yield Bytes::from(whole);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use proptest::prelude::*;
    use tokio::io::BufReader;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn keeps_exactly_the_whole_lines_that_fit(text in "[ab\n]{0,80}", capacity in 1usize..9) {
            let reader = BufReader::with_capacity(capacity, text.as_bytes());
            let found: Vec<_> = futures::executor::block_on(super::lines(reader, 3).collect());
            let expected: Vec<_> =
                text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).filter(|line| line.len() <= 3).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
