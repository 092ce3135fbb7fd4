//! Reads the end of a file that a command writes to.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The whole characters in the file's last `limit` bytes, and whether the file has more.
pub fn last_characters(file: &File, limit: u64) -> io::Result<(String, bool)> {
    let length = file.metadata()?.len();
    let start = length.saturating_sub(limit);
    let mut bytes = vec![0; (length - start) as usize];
    // Seeking would move the offset at which the command writes.
    file.read_exact_at(&mut bytes, start)?;
    let text = String::from_utf8_lossy(&bytes);
    let text = if start > 0 { text.trim_start_matches(char::REPLACEMENT_CHARACTER) } else { &text };
    Ok((text.to_owned(), start > 0))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn output_is_cut_from_its_start_between_characters() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all("aé😀z".as_bytes()).unwrap();
        let read = |limit| last_characters(&file, limit).unwrap();
        assert_eq!(read(8), ("aé😀z".into(), false));
        assert_eq!(read(6), ("😀z".into(), true));
        assert_eq!(read(4), ("z".into(), true));
        assert_eq!(read(0), (String::new(), true));
    }
}
