//! Replays the fuzzer's seeds, and every input that has ever failed it.

mod parsers;

use std::collections::BTreeSet;
use std::fs;

#[test]
fn every_parser_has_a_seed_and_no_input_of_the_corpus_fails() {
    let mut seeded = BTreeSet::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/corpus")).unwrap() {
        let input = fs::read(file.unwrap().path()).unwrap();
        parsers::exercise(&input);
        seeded.insert(input[0]);
    }
    assert_eq!(seeded, parsers::ALL.iter().map(|(letter, _)| *letter).collect());
}
